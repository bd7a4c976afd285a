import java.util.concurrent.locks.ReentrantLock;

/** Computes, allocates and contends for two kinds of lock, for the milliseconds that it is given. */
public class Oven {
    static final ReentrantLock DOOR = new ReentrantLock();
    static volatile Object tray;

    static long knead(long dough) {
        for (int i = 0; i < 200; i++) dough = dough * 31 + (dough >>> 7);
        return dough;
    }

    static void shape() {
        for (int i = 0; i < 20; i++) tray = new long[100];
    }

    static void work(long milliseconds) {
        long end = System.nanoTime() + milliseconds * 1_000_000, dough = 1;
        while (System.nanoTime() < end) {
            for (int i = 0; i < 50; i++) dough = knead(dough);
            shape();
        }
        tray = dough;
    }

    static synchronized void bake() {
        work(30);
    }

    static void unload() {
        DOOR.lock();
        work(30);
        DOOR.unlock();
    }

    public static void main(String[] words) throws Exception {
        int turns = Integer.parseInt(words[0]) / 120;
        Runnable shift = () -> {
            for (int i = 0; i < turns; i++) bake();
            for (int i = 0; i < turns; i++) unload();
        };
        Thread helper = new Thread(shift, "b\u00e4cker");
        helper.start();
        shift.run();
        helper.join();
        System.gc();
    }
}
