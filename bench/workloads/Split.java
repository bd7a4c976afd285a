/** Spends three quarters of its time under `heavy` and one quarter under `light`: Split ROUNDS */
public class Split {
    static int spin(int steps) {
        int x = steps;
        for (int i = 0; i < steps; i++)
            x = x * 1103515245 + (x >>> 7);
        return x;
    }

    static int heavy() {
        return spin(300000);
    }

    static int light() {
        return spin(100000);
    }

    public static void main(String[] words) {
        long sum = 0;
        for (int i = Integer.parseInt(words[0]); i > 0; i--)
            sum += heavy() ^ light();
        System.out.println(sum);
    }
}
