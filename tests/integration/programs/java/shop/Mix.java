package shop;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.reflect.Method;
import java.math.BigInteger;
import java.security.MessageDigest;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.zip.CRC32;

/** Mix SECONDS: makes every kind of call, for that much of its main thread's CPU time. */
public final class Mix {
    static long sink;
    static final Object[] kept = new Object[1 << 16];

    interface Shape {
        int area(int scale);
    }

    static final Shape[] SHAPES = {
        scale -> scale * scale, scale -> 3 * scale, Integer::bitCount, Native::mix,
    };

    static void streams() {
        Map<Integer, List<String>> groups = IntStream.range(0, 400)
            .mapToObj(number -> "item " + number * 7919 % 1000)
            .filter(name -> !name.endsWith("3"))
            .sorted(Comparator.comparing(String::length).thenComparing(Comparator.reverseOrder()))
            .collect(Collectors.groupingBy(name -> name.hashCode() & 15));
        sink += groups.values().stream().flatMap(List::stream).mapToInt(String::length).sum();
    }

    static void jni() {
        for (int i = 0; i < 3000; i++) {
            sink += Native.mix(i);
        }
        sink += Native.callBack(number -> Integer.toString(number).length(), 300);
    }

    static void intrinsics() throws Exception {
        byte[] bytes = new byte[8192];
        Arrays.fill(bytes, (byte) sink);
        CRC32 checksum = new CRC32();
        checksum.update(bytes);
        sink += checksum.getValue() + MessageDigest.getInstance("SHA-256").digest(bytes)[0];
        for (int i = 1; i < 200; i++) {
            System.arraycopy(bytes, i, bytes, 0, 2048);
            sink += (long) (Math.sin(i) + Math.log(i) + Math.pow(i, 1.5) + Math.exp(1.0 / i));
        }
        String text = new String(bytes, "ISO-8859-1");
        sink += text.indexOf("needle") + text.compareTo(text.substring(1) + '\u20ac');
        sink += BigInteger.valueOf(sink | 1).pow(60).bitLength() + System.nanoTime() % 2;
    }

    public static int reflected(int number) {
        return Long.toHexString(number * 31L).length();
    }

    static void reflection() throws Throwable {
        Method method = Mix.class.getMethod("reflected", int.class);
        MethodHandle handle = MethodHandles.lookup()
            .findStatic(Mix.class, "reflected", MethodType.methodType(int.class, int.class));
        for (int i = 0; i < 500; i++) {
            sink += (Integer) method.invoke(null, i);
            sink += (int) handle.invokeExact(i);
        }
    }

    static int fail(int depth, int[] numbers) {
        if (depth > 0) {
            try {
                return fail(depth - 1, numbers) + 1;
            } finally {
                sink++;
            }
        }
        if (numbers != null && numbers.length > 1) {
            throw new IllegalStateException("too many");
        }
        return 100 / numbers[0];
    }

    static void exceptions() {
        int[][] inputs = {null, {}, {0}, {1}, {1, 2}};
        for (int i = 0; i < 20; i++) {
            try {
                sink += fail(i % 7, inputs[i % inputs.length]);
            } catch (RuntimeException exception) {
                sink += exception.getStackTrace().length;
            }
        }
    }

    static synchronized void objects() {
        List<int[]> arrays = new ArrayList<>();
        for (int i = 0; i < 2000; i++) {
            arrays.add(new int[SHAPES[i % SHAPES.length].area(i) & 31]);
            kept[(int) (sink++ * 31 & kept.length - 1)] = arrays.get(i / 2);
        }
    }

    public static void main(String[] arguments) throws Throwable {
        double seconds = Double.parseDouble(arguments[0]);
        Native.OUT.println("started");
        while (Native.threadSeconds() < seconds) {
            streams();
            jni();
            intrinsics();
            reflection();
            exceptions();
            objects();
        }
    }
}
