import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;

/** Writes until nobody reads, and so comes to rest in compiled, inlined and interpreted calls. */
public class Stalled {
    static final FileOutputStream output = new FileOutputStream(FileDescriptor.out);

    static void write(int value) {
        try {
            output.write(value);
        } catch (IOException error) {
            System.exit(0);
        }
    }

    static void nest(int depth, long[] counts, String text) {
        counts[depth] += text.length();
        if (depth > 0)
            nest(depth - 1, counts, text);
        else
            java.util.stream.IntStream.of(1).forEach(Stalled::write);
    }

    public static void main(String[] arguments) {
        while (true)
            nest(3, new long[4], "text");
    }
}
