import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.TreeMap;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * An HTTP service that sends itself requests. With the arguments DEPTH and SECONDS, it is spinner.c
 * below that many calls instead, for each line of its input.
 */
public class Shop {
    static final Pattern LINE = Pattern.compile("(\\w+),(\\d+),([\\d.]+)");
    static final long GAP_MIN_NS = 1500;

    static String invoice(String order) {
        var totals = LINE.matcher(order).results().collect(Collectors.groupingBy(
            line -> line.group(1), TreeMap::new, Collectors.summingDouble(
                line -> Integer.parseInt(line.group(2)) * Double.parseDouble(line.group(3)))));
        return totals.entrySet().stream().sorted(Comparator.comparing(total -> -total.getValue()))
            .map(total -> String.format("<li>%s: %.2f", total.getKey(), total.getValue()))
            .collect(Collectors.joining("\n"));
    }

    static void handle(HttpExchange exchange) throws IOException {
        byte[] page = invoice(new String(exchange.getRequestBody().readAllBytes())).getBytes();
        exchange.sendResponseHeaders(200, page.length);
        exchange.getResponseBody().write(page);
        exchange.close();
    }

    static String order(int number) {
        return IntStream.range(0, 300)
            .mapToObj(line -> "item" + (line * number) % 97 + "," + line % 7 + "," + line / 8.0)
            .collect(Collectors.joining("\n"));
    }

    static void serve() throws IOException, InterruptedException {
        System.setProperty("sun.net.httpserver.nodelay", "true");
        var server = HttpServer.create(new InetSocketAddress(InetAddress.getByName("127.0.0.1"), 0), 0);
        server.createContext("/", Shop::handle);
        server.start();
        var address = URI.create("http://127.0.0.1:" + server.getAddress().getPort());
        var client = HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
        for (int number = 1;; number = number % 1000 + 1)
            client.send(HttpRequest.newBuilder(address)
                            .POST(HttpRequest.BodyPublishers.ofString(order(number))).build(),
                        HttpResponse.BodyHandlers.ofString());
    }

    static List<Long> spin(int depth, long seconds) {
        if (depth > 1)
            return spin(depth - 1, seconds);
        var gaps = new ArrayList<Long>();
        for (long last = System.nanoTime(), end = last + seconds * 1_000_000_000; last < end;) {
            long gap = System.nanoTime() - last;
            if (gap >= GAP_MIN_NS)
                gaps.add(gap);
            last += gap;
        }
        return gaps;
    }

    public static void main(String[] arguments) throws IOException, InterruptedException {
        System.out.println("ready");
        if (arguments.length == 0)
            serve();
        while (System.in.read() >= 0)
            System.out.println(spin(Integer.parseInt(arguments[0]), Long.parseLong(arguments[1])));
    }
}
