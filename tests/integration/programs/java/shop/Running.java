package shop;

/** Running SECONDS: spends its time in a method that is inlined, and that makes no call. */
public final class Running {
    static long sink;

    static long inner(long number) {
        return number / (number % 1021 | 1) / (number % 509 | 1) + number * 31;
    }

    static long outer(long number) {
        for (int i = 0; i < 1000; i++) {
            number = inner(number);
        }
        return number;
    }

    public static void main(String[] arguments) {
        while (Native.threadSeconds() < Double.parseDouble(arguments[0])) {
            for (int i = 0; i < 100; i++) {
                sink += outer(sink + i);
            }
        }
    }
}
