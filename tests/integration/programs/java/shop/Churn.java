package shop;

import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.util.function.IntSupplier;

/**
 * Churn SECONDS load|redefine: runs code that takes the place of other code of the same shape.
 *
 * <p>Each round has a serial number, and the stack spells it in calls of zero and one, from the
 * lowest bit. So the stack itself says what its innermost frames must be.
 */
public final class Churn {
    static final int BITS = 12;
    static int sink;

    /** Each copy has the serial number in place of the zeros. */
    public static final class Copy0000 implements IntSupplier {
        static int inner0000(int number) {
            for (int i = 0; i < 20; i++) {
                number = number * 31 + (number >>> 7);
            }
            return number;
        }

        static int outer0000(int number) {
            return inner0000(number) + inner0000(number + 1);
        }

        @Override
        public int getAsInt() {
            int sum = 0;
            for (int i = 0; i < 15_000; i++) {
                sum += outer0000(sum + i);
            }
            return sum;
        }
    }

    /** Each redefinition calls the method whose digit is the serial number modulo 3. */
    static final class Redefined implements IntSupplier {
        static int choice0(int number) {
            return Integer.toString(number).hashCode();
        }

        static int choice1(int number) {
            return Integer.toString(number).hashCode();
        }

        static int choice2(int number) {
            return Integer.toString(number).hashCode();
        }

        @Override
        public int getAsInt() {
            int sum = 0;
            for (int i = 0; i < 10_000; i++) {
                sum += choice0(sum + i);
            }
            return sum;
        }
    }

    static final class Loader extends ClassLoader {
        IntSupplier load(byte[] bytes) throws ReflectiveOperationException {
            return (IntSupplier) defineClass(null, bytes, 0, bytes.length).getConstructor()
                .newInstance();
        }
    }

    static int zero(int bits, int left, IntSupplier work) {
        return spell(bits, left, work);
    }

    static int one(int bits, int left, IntSupplier work) {
        return spell(bits, left, work);
    }

    static int spell(int bits, int left, IntSupplier work) {
        if (left == 0) {
            return work.getAsInt();
        }
        return bits % 2 == 0 ? zero(bits / 2, left - 1, work) : one(bits / 2, left - 1, work);
    }

    static String read(String name) throws IOException {
        try (InputStream file = Churn.class.getResourceAsStream("Churn$" + name + ".class")) {
            return new String(file.readAllBytes(), StandardCharsets.ISO_8859_1);
        }
    }

    static IntSupplier load(String template, int serial) throws ReflectiveOperationException {
        String digits = Integer.toString(10_000 + serial).substring(1);
        return new Loader().load(
            template.replace("0000", digits).getBytes(StandardCharsets.ISO_8859_1));
    }

    /** Swaps the names of two methods, so the class keeps the same set of them. */
    static IntSupplier redefine(String template, int serial) {
        String chosen = "choice" + serial % 3;
        String text = template.replace(chosen, "choice_").replace("choice0", chosen)
            .replace("choice_", "choice0");
        if (Native.redefine(Redefined.class, text.getBytes(StandardCharsets.ISO_8859_1)) != 0) {
            throw new AssertionError("the class was not redefined");
        }
        return new Redefined();
    }

    public static void main(String[] arguments) throws Exception {
        double seconds = Double.parseDouble(arguments[0]);
        boolean loads = arguments[1].equals("load");
        String template = read(loads ? "Copy0000" : "Redefined");
        Native.OUT.println("started");
        for (int serial = 1; serial < 1 << BITS && Native.threadSeconds() < seconds; serial++) {
            IntSupplier work = loads ? load(template, serial) : redefine(template, serial);
            sink += spell(serial, BITS, work);
            if (serial % 8 == 0) {
                System.gc();
            }
        }
    }
}
