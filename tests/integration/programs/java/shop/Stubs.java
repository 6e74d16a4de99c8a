package shop;

/** Stubs SECONDS: spends its time in code that moves the stack pointer or a return address. */
public final class Stubs {
    static final RuntimeException READY = new IllegalStateException();
    static String text = "ab".repeat(400);
    static String wanted = "abc";
    static long sink;

    static void raise(int depth) {
        if (depth == 0) {
            throw READY;
        }
        raise(depth - 1);
        sink++;
    }

    static void exceptions() {
        for (int i = 0; i < 100; i++) {
            try {
                raise(i % 8);
            } catch (IllegalStateException exception) {
                sink++;
            }
        }
    }

    static void search() {
        for (int i = 0; i < 30; i++) {
            sink += text.indexOf(wanted) + text.indexOf("needle");
        }
    }

    static void mathematics() {
        for (int i = 1; i < 300; i++) {
            sink += (long) (Math.sin(i) + Math.log(i) + Math.pow(i, 1.5) + Math.exp(1.0 / i));
        }
    }

    public static void main(String[] arguments) {
        double seconds = Double.parseDouble(arguments[0]);
        while (Native.threadSeconds() < seconds) {
            exceptions();
            search();
            mathematics();
        }
    }
}
