package io.weir.it.top;

import static org.assertj.core.api.Assertions.assertThat;

import com.sun.net.httpserver.HttpServer;
import io.weir.testing.Child;
import io.weir.testing.Project;
import io.weir.testing.Weir;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.KeyStore;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class TopOnceIT {
  @TempDir Path folder;

  @Test
  void showsWhatRealNixlServed() throws Exception {
    byte[] scrape =
        Files.readAllBytes(Project.capture("prometheus-workload").resolve("scrape.txt"));
    HttpServer nixl =
        HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
    nixl.createContext(
        "/metrics",
        exchange -> {
          exchange.sendResponseHeaders(200, scrape.length);
          exchange.getResponseBody().write(scrape);
          exchange.close();
        });
    nixl.start();
    String port = String.valueOf(nixl.getAddress().getPort());
    try {
      // The counts are those of expected.txt; the percentiles are PromQL's for its buckets.
      assertThat(top("--once", port))
          .isEqualTo(
              """
              AGENT/PEER                            THROUGHPUT  REQ/S   TX_BYTES   RX_BYTES  \
              REQUESTS     MEAN      P50      P99  ERRORS  IN_FLIGHT  LOSS  \
              BACKEND  FAIL/S  LONGEST  POLL_GAP
              f1ff7a3c-304b-4f17-bf75-a07f83d2f947       0 B/s      0  246462081  156906310  \
                  1500  96.3 us  15.6 us  2.03 ms      80          -     0  \
                    -       0        -         -

              NOTE           f1ff7a3c-304b-4f17-bf75-a07f83d2f947 (vm) runs without the tap, so stuck \
              transfers, dead or slow peers and late polling cannot be seen. To see them, start \
              the engine with: weir run -- COMMAND
              """)
          .as("off a terminal, without --once")
          .isEqualTo(top(port));
    } finally {
      nixl.stop(0);
    }
    assertThat(failure(1, "--once", port))
        .isEqualTo(
            "weir: Cannot read http://127.0.0.1:%s/metrics: nothing is listening;"
                + " start it, or check the port.\n",
            port);
  }

  @Test
  void followsALiveDemoAndEndsOnTheEnginesOwnCounts() throws Exception {
    String[] endless = {"demo", "--port", "0", "--transfers", "100000000"};
    try (Child demo = Child.start(Weir.command(endless))) {
      String url = demo.awaitOutput("Metrics: +(\\S+)\n").group(1);

      Map<String, String> moving = rows(top("--once", "--interval", "2", url)).get("demo");

      assertThat(moving.get("THROUGHPUT")).matches("[1-9].*B/s");
      assertThat(moving.get("REQ/S")).doesNotMatch("0|-");
    }
    String[] brief = {"demo", "--port", "0", "--transfers", "2000", "--linger", "3m"};
    try (Child demo = Child.start(Weir.command(brief))) {
      demo.awaitOutput("Still exporting");

      String table = top("--once", demo.awaitOutput("Metrics: +(\\S+)\n").group(1));

      Map<String, Map<String, String>> rows = rows(table);
      assertThat(rows.remove("demo"))
          .containsEntry("TX_BYTES", engines(demo, "agent_tx_bytes_total"))
          .containsEntry("RX_BYTES", engines(demo, "agent_rx_bytes_total"))
          .containsEntry("REQUESTS", "2000")
          .containsEntry("THROUGHPUT", "0 B/s")
          .containsEntry("IN_FLIGHT", "0")
          .containsEntry("LOSS", "0");
      assertThat(rows).containsOnlyKeys("decode-0", "decode-1", "decode-2", "decode-3");
      rows.forEach((peer, row) -> assertThat(row).containsEntry("REQUESTS", engines(demo, peer)));
      assertThat(table).endsWith("Health: prometheus up\n");
    }
  }

  @Test
  void readsAnEndpointWithTlsAndAToken() throws Exception {
    String token = Files.writeString(folder.resolve("token"), "correct-horse-battery\n").toString();
    String cert = selfSigned();
    ProcessBuilder secured =
        Weir.command("collect", Files.createDirectory(folder.resolve("rings")).toString());
    secured.command().addAll(List.of("--local", "--port", "0"));
    secured.environment().put("WEIR_PROMETHEUS_TLS_CERT", cert);
    secured.environment().put("WEIR_PROMETHEUS_TLS_KEY", folder.resolve("key.pem").toString());
    secured.environment().put("WEIR_PROMETHEUS_TOKEN_FILE", token);
    try (Child collect = Child.start(secured)) {
      String url = collect.awaitOutput("https://127.0.0.1:\\d+/metrics").group();

      assertThat(failure(1, url)).contains("not trusted; give the issuer's with --ca-file");
      assertThat(failure(1, url, "--ca-file", cert)).contains("give its token with --token-file");
      assertThat(failure(1, url.replace("https", "http"))).contains("try https://");
      assertThat(top(url, "--ca-file", cert, "--token-file", token)).contains("prometheus up");

      String both = Files.readString(folder.resolve("key.pem")) + Files.readString(Path.of(cert));
      String bundle = Files.writeString(folder.resolve("both.pem"), "\ufeff" + both).toString();
      assertThat(top(url, "--ca-file", bundle, "--token-file", token)).contains("prometheus up");
    }
  }

  @Test
  void intervalOutOfRangeIsWrongUsage() throws Exception {
    assertThat(failure(2, "--interval", "0", "127.0.0.1:not-a-port"))
        .contains("Invalid --interval \"0\"; give a time from 100ms to 1h");
  }

  /** Writes cert.pem and key.pem, and returns the first. */
  private String selfSigned() throws Exception {
    Path store = folder.resolve("store.p12");
    ProcessBuilder keytool =
        Child.command(
            System.getProperty("java.home") + "/bin/keytool", "-keystore", store.toString());
    String words = "-genkeypair -keyalg EC -storepass password -dname CN=a -ext san=ip:127.0.0.1";
    keytool.command().addAll(List.of(words.split(" ")));
    try (Child child = Child.start(keytool)) {
      assertThat(child.awaitExit()).as("%s", child).isZero();
    }
    char[] password = "password".toCharArray();
    KeyStore keys = KeyStore.getInstance(store.toFile(), password);
    pem("key.pem", "PRIVATE KEY", keys.getKey("mykey", password).getEncoded());
    return pem("cert.pem", "CERTIFICATE", keys.getCertificate("mykey").getEncoded()).toString();
  }

  private Path pem(String file, String kind, byte[] der) throws Exception {
    String text = Base64.getMimeEncoder().encodeToString(der);
    return Files.writeString(
        folder.resolve(file), "-----BEGIN %s-----\n%s\n-----END %1$s-----\n".formatted(kind, text));
  }

  /** Returns the first count on a line of the demo's report. */
  private static String engines(Child demo, String title) {
    return demo.awaitOutput("\n" + title + " +([\\d,]+)").group(1).replace(",", "");
  }

  /** Returns each row's cells by column title. */
  private static Map<String, Map<String, String>> rows(String table) {
    List<String[]> lines =
        table
            .lines()
            .takeWhile(line -> !line.isEmpty())
            .map(line -> line.strip().split("  +"))
            .toList();
    var rows = new TreeMap<String, Map<String, String>>();
    for (String[] cells : lines.subList(1, lines.size())) {
      for (int i = 0; i < cells.length; i++) {
        rows.computeIfAbsent(cells[0], name -> new TreeMap<>()).put(lines.get(0)[i], cells[i]);
      }
    }
    return rows;
  }

  private static String top(String... arguments) throws Exception {
    try (Child top = start(arguments)) {
      assertThat(top.awaitExit()).as("%s", top).isZero();
      assertThat(top.err().replaceAll("weir: The endpoint answers.*\n", "")).isEmpty();
      return top.out();
    }
  }

  private static String failure(int status, String... arguments) throws Exception {
    try (Child top = start(arguments)) {
      assertThat(top.awaitExit()).as("%s", top).isEqualTo(status);
      assertThat(top.out()).isEmpty();
      return top.err();
    }
  }

  private static Child start(String... arguments) throws Exception {
    ProcessBuilder command = Weir.command("top", "--interval", "100ms");
    command.command().addAll(List.of(arguments));
    return Child.start(command);
  }
}
