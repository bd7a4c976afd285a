public class Busy {
    static long knead(long seed) {
        for (int i = 0; i < 100000; i++)
            seed = seed * 31 + i;
        return seed;
    }

    public static void main(String[] arguments) {
        long seed = 1;
        for (int i = 0; i < 3000; i++)
            seed = knead(seed);
        System.exit(seed == 0 ? 1 : 0);
    }
}
