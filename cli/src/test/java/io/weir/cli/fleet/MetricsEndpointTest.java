package io.weir.cli.fleet;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;
import static org.awaitility.Awaitility.await;

import io.weir.cli.doctor.DoctorOutput;
import io.weir.cli.scrape.Address;
import io.weir.cli.top.Frames;
import io.weir.findings.Traffic;
import io.weir.spi.Finding;
import io.weir.spi.Metrics;
import io.weir.spi.Snapshot;
import io.weir.testing.Project;
import io.weir.testing.Sketch;
import io.weir.wire.SnapshotJson;
import java.io.BufferedReader;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.StringWriter;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.URL;
import java.net.URLConnection;
import java.net.URLStreamHandler;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.zip.GZIPOutputStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class MetricsEndpointTest {
  private static final String OK = "HTTP/1.1 200 OK\r\n";
  private static final String JSON = OK + "Content-Type: application/json\r\n\r\n";
  private static final Duration PATIENCE = Duration.ofMinutes(1);

  private ServerSocket server;
  private final List<String> requests = new CopyOnWriteArrayList<>();
  private final Map<String, String> pages = new ConcurrentHashMap<>();

  // The answer to any path that is not among the pages.
  private volatile String answer = "";

  @BeforeEach
  void serve() throws IOException {
    server = new ServerSocket(0, 50, InetAddress.getLoopbackAddress());
    var thread = new Thread(this::answerRequests);
    thread.setDaemon(true);
    thread.start();
  }

  @AfterEach
  void stop() throws IOException {
    server.close();
  }

  @Test
  void nameHasNeitherTheQueryNorTheToken() {
    assertThat(new MetricsEndpoint(Address.parse("node:1/m?key=secret"), "secret", null))
        .hasToString("http://node:1/m");
  }

  @Test
  void gzipIsUnpacked() throws Exception {
    answer = gzipped("text/plain", Texts.sent("a", 5).getBytes(UTF_8), 1);

    assertThat(endpoint(server).read(PATIENCE).snapshot().sum(Metrics.TX_BYTES)).isEqualTo(5);
  }

  @ParameterizedTest
  @CsvSource({"text/plain, 64", "application/json, 32"})
  void answerPastItsLimitIsRefusedUnparsed(String type, int mebibytes) throws IOException {
    answer = gzipped(type, new byte[1 << 20], mebibytes + 1);

    assertThatIOException()
        .isThrownBy(() -> endpoint(server).read(PATIENCE))
        .withMessage("the answer is longer than " + mebibytes + " MiB");
  }

  @Test
  void snapshotOfTooManyLinksIsRefused() throws IOException {
    pages.put("/snapshot", json(Sketch.healthy(200, 100).after(0)));

    assertThatIOException()
        .isThrownBy(() -> endpoint(server).read(PATIENCE))
        .withMessage("the answer has more than 20000 agents and peers");
    assertThat(requests).containsExactly("/snapshot");
  }

  @ParameterizedTest
  @CsvSource({
    "'',                      /snapshot",
    "/snapshot,               /snapshot",
    "/node-7/metrics?key=a%20b, /node-7/snapshot?key=a%20b"
  })
  void snapshotIsReadInOneRequestBesideTheMetrics(String path, String asked) throws Exception {
    Snapshot served = Sketch.healthy(2, 2).after(1);
    pages.put(asked, json(served));

    assertThat(endpoint(server, path).read(PATIENCE).snapshot().agents())
        .isEqualTo(served.agents());
    assertThat(requests).containsExactly(asked);
  }

  @Test
  void pathOfAnotherNameIsReadAsGiven() throws Exception {
    answer = OK + "\r\n" + Texts.sent("a", 5);

    endpoint(server, "/metrics/node-7").read(PATIENCE);

    assertThat(requests).containsExactly("/metrics/node-7");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {"HTTP/1.1 404 No\r\n\r\n", "HTTP/1.1 403 No\r\n\r\n", JSON + "{\"version\":99}"})
  void endpointWithNoSnapshotIsAskedForItOnlyOnce(String refusal) throws Exception {
    pages.put("/snapshot", refusal);
    answer = OK + "\r\n" + Texts.sent("a", 5);
    MetricsEndpoint endpoint = endpoint(server);

    endpoint.read(PATIENCE);
    endpoint.read(PATIENCE);

    assertThat(requests).containsExactly("/snapshot", "/metrics", "/metrics");
  }

  @Test
  void snapshotThatFailsLaterIsNotReplacedByTheMetrics() throws Exception {
    pages.put("/snapshot", json(Sketch.healthy(1, 1).after(1)));
    answer = OK + "\r\n" + Texts.sent("a", 5);
    MetricsEndpoint endpoint = endpoint(server);
    endpoint.read(PATIENCE);

    pages.put("/snapshot", "HTTP/1.1 503 No\r\n\r\n");

    assertThatIOException().isThrownBy(() -> endpoint.read(PATIENCE)).withMessage("HTTP 503");
  }

  @Test
  void earlierWeirIsReadFromItsMetricsAndItsTransfers() throws Exception {
    Path stored = Project.capture("weir-f5aaf89");
    answer = "HTTP/1.1 404 Not Found\r\n\r\n";
    pages.put("/metrics", OK + "\r\n" + Files.readString(stored.resolve("scrape.txt")));
    pages.put("/transfers", JSON + Files.readString(stored.resolve("transfers.json")));

    List<EndpointState> states = Watch.once(List.of(endpoint(server)), Duration.ZERO, PATIENCE);

    List<String> table = Frames.table(states.get(0));
    assertThat(Frames.cells(table.get(1)))
        .containsSequence("shuffle", "0 B/s", "0", "0", "3145728", "3", "7.00 ms");
    assertThat(table).endsWith("Health: prometheus up");
    assertThat(DoctorOutput.findings(states))
        .singleElement()
        .extracting(Finding::evidence)
        .asString()
        .startsWith("store-7 leaves transfers unfinished. 1 transfer from shuffle waits on it")
        .endsWith("(req-42).");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          HTTP/1.1 401 No~~                          | it refused the token
          HTTP/1.1 404 No~~                          | check the path
          HTTP/1.1 503 No~~                          | HTTP 503
          HTTP/1.1 302 No~Location: /elsewhere~~     | it redirects to /elsewhere; give that URL
          HTTP/1.1 200 OK~Content-Type: text/html~~  | it serves a web page
          HTTP/1.1 200 OK~Content-Length: 99~~a 1    | the answer was cut short
          HTTP/1.1 200 OK~Transfer-Encoding: chunked~~9~a 1 | the answer was cut short
          HTTP/1.1 200 OK~Content-Type: TEXT/HTML~~  | it serves a web page
          HTTP/1.1 200 OK~~~ <!DOCTYPE html>         | it serves a web page
          HTTP/1.1 200 OK~~{"status": "ok"}          | is not in Prometheus
          HTTP/1.1 200 OK~~Please log in             | is not in Prometheus
          SSH-2.0~                                   | the answer is not HTTP
          ''                                         | it closed the connection
          """)
  void failureNamesItsCause(String raw, String cause) {
    answer = raw.replace("~", "\r\n");

    assertThatIOException()
        .isThrownBy(() -> endpoint(server).read(PATIENCE))
        .withMessageContaining(cause);
  }

  @Test
  void silentServerTimesOut() throws IOException {
    try (var silent = new ServerSocket(0, 50, server.getInetAddress())) {
      assertThatIOException()
          .isThrownBy(() -> endpoint(silent).read(Duration.ofSeconds(1)))
          .withMessage("no whole answer within 1 s");
    }
  }

  @Test
  void redirectIsNotFollowedAndNoCredentialOfItIsShown() throws IOException {
    try (var other = new ServerSocket(0, 50, server.getInetAddress())) {
      String host = "127.0.0.1:" + other.getLocalPort();
      answer = "HTTP/1.1 307 No\r\nLocation: http://me:pass@" + host + "/s3cret?key=k\r\n\r\n";

      assertThatIOException()
          .isThrownBy(() -> endpoint(server).read(PATIENCE))
          .withMessage("it redirects to http://" + host + "/***; give that URL")
          .withNoCause();
      other.setSoTimeout(1);
      assertThatIOException().isThrownBy(other::accept);
    }
  }

  @Test
  void watchOutlivesALostEndpointAndARestartAndWaitsForNoSilentOne() throws IOException {
    answer = OK + "\r\n" + Texts.sent("a", 1000);
    try (var silent = new ServerSocket(0, 50, server.getInetAddress());
        Watch watch =
            Watch.start(List.of(endpoint(silent), endpoint(server)), Duration.ofMillis(10))) {
      await().atMost(PATIENCE).until(() -> watch.states().get(1).isLive());
      assertThat(watch.states().get(0).isLive()).isFalse();

      answer = "HTTP/1.1 302 No\r\nLocation: \033[2J.\r\n\r\n";
      EndpointState lost =
          await().atMost(PATIENCE).until(() -> watch.states().get(1), EndpointState::isLost);
      assertThat(lost.problem()).doesNotContain("\033");
      assertThat(lost.agents())
          .extracting(it -> Traffic.of(it.latest()).bytes())
          .containsExactly(1000.0);

      answer = OK + "\r\n" + Texts.sent("a", 7);
      EndpointState back =
          await().atMost(PATIENCE).until(() -> watch.states().get(1), EndpointState::isLive);
      assertThat(back.snapshot().sum(Metrics.TX_BYTES)).isEqualTo(7);
      assertThat(back.rates().values())
          .flatMap(rates -> Arrays.stream(rates.trend()).boxed().toList())
          .isNotEmpty()
          .allMatch(rate -> rate >= 0);
    }
  }

  @Test
  @SuppressWarnings("deprecation") // JDK 17 has no other way to give a URL a handler.
  void watchOutlivesAFullHeapAndNamesTheFlag() throws IOException {
    answer = OK + "\r\nagent_peer_longest_wait_micros{agent_name=\"a\",peer=\"p\"} 5\n";
    var full = new AtomicBoolean();
    URL real = Address.parse(":" + server.getLocalPort());
    var handler =
        new URLStreamHandler() {
          @Override
          protected URLConnection openConnection(URL url) throws IOException {
            return real.openConnection();
          }

          @Override
          protected String toExternalForm(URL url) {
            if (full.get()) {
              throw new OutOfMemoryError();
            }
            return real.toString();
          }
        };
    var endpoint = new MetricsEndpoint(new URL(real, "", handler), null, null);
    try (Watch watch = Watch.start(List.of(endpoint), Duration.ofMillis(10))) {
      full.set(true);
      await().atMost(PATIENCE).until(() -> watch.states().get(0).problem().matches(".*-Xmx.*[^.]"));
      full.set(false);
      await().atMost(PATIENCE).until(() -> watch.states().get(0).isLive());
    }
  }

  @Test
  void endpointWithWaitsAndNoListStillGivesItsRows() throws Exception {
    answer = OK + "\r\nagent_peer_longest_wait_micros{agent_name=\"a\",peer=\"p\"} 5\n";

    EndpointState source = Watch.once(List.of(endpoint(server)), Duration.ZERO, PATIENCE).get(0);

    assertThat(Frames.table(source)).hasSize(1 + 2);
    assertThat(source.snapshot().transfers()).isEmpty();
  }

  private static MetricsEndpoint endpoint(ServerSocket server) {
    return endpoint(server, "");
  }

  private static MetricsEndpoint endpoint(ServerSocket server, String path) {
    return new MetricsEndpoint(Address.parse(":" + server.getLocalPort() + path), "s3cret", null);
  }

  private static String json(Snapshot snapshot) throws IOException {
    var json = new StringWriter();
    SnapshotJson.write(snapshot, json);
    return JSON + json;
  }

  private static String gzipped(String type, byte[] part, int times) throws IOException {
    var packed = new ByteArrayOutputStream();
    try (var gzip = new GZIPOutputStream(packed)) {
      for (int i = 0; i < times; i++) {
        gzip.write(part);
      }
    }
    return OK
        + "Content-Type: "
        + type
        + "\r\nContent-Encoding: gzip\r\n\r\n"
        + packed.toString(ISO_8859_1);
  }

  private void answerRequests() {
    while (!server.isClosed()) {
      try (Socket client = server.accept()) {
        var request = new BufferedReader(new InputStreamReader(client.getInputStream(), UTF_8));
        List<String> head = request.lines().takeWhile(line -> !line.isEmpty()).toList();
        if (!head.isEmpty()) {
          String path = head.get(0).split(" ", -1)[1];
          requests.add(path);
          client.getOutputStream().write(pages.getOrDefault(path, answer).getBytes(ISO_8859_1));
        }
      } catch (IOException | UncheckedIOException e) {
        // The client or the test has gone.
      }
    }
  }
}
