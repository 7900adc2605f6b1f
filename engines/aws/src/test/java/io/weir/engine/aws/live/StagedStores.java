package io.weir.engine.aws.live;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpHandler;
import com.sun.net.httpserver.HttpServer;
import io.weir.core.Configuration;
import io.weir.core.Telemetry;
import io.weir.engine.aws.S3Meter;
import io.weir.findings.Fleet;
import io.weir.findings.Rules;
import io.weir.findings.Thresholds;
import io.weir.spi.Snapshot;
import io.weir.testing.Readings;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.AfterEach;
import software.amazon.awssdk.services.s3.S3AsyncClient;
import software.amazon.awssdk.services.s3.S3Client;
import software.amazon.awssdk.services.s3.S3ClientBuilder;
import software.amazon.awssdk.services.s3.model.ChecksumMode;
import software.amazon.awssdk.services.s3.model.GetObjectRequest;

/** An agent, stores that a test plays, and clients of them, all closed after each test. */
abstract class StagedStores {
  static final byte[] OBJECT = new byte[1 << 20];
  static final GetObjectRequest GET =
      GetObjectRequest.builder().bucket("test").key("k").checksumMode(ChecksumMode.ENABLED).build();

  // Only a store moves it, so that no pause of this machine's makes one slow.
  final AtomicLong clock = new AtomicLong();
  final Telemetry telemetry =
      Telemetry.builder("s3").configuration(Configuration.of(Map.of())).clock(clock::get).start();
  private final Snapshot before = telemetry.snapshot();
  final Readings readings = new Readings(telemetry);
  private final List<AutoCloseable> opened = new ArrayList<>(List.of(telemetry));
  S3Meter meter = S3Meter.of(telemetry);

  @AfterEach
  void stop() throws Exception {
    for (AutoCloseable each : opened) {
      each.close();
    }
  }

  URI store(HttpHandler handler) throws IOException {
    var server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
    server.createContext("/", handler);
    server.start();
    opened.add(() -> server.stop(0));
    return URI.create("http://127.0.0.1:" + server.getAddress().getPort());
  }

  static void sendObject(HttpExchange request) throws IOException {
    try (request) {
      request.sendResponseHeaders(200, OBJECT.length);
      request.getResponseBody().write(OBJECT);
    }
  }

  /** The first body never ends, and so keeps its connection. No other request is answered. */
  URI storeThatBeginsOneBody() throws IOException {
    var begun = new AtomicBoolean();
    return store(
        request -> {
          if (!begun.getAndSet(true)) {
            request.sendResponseHeaders(200, OBJECT.length);
            request.getResponseBody().write(0);
            request.getResponseBody().flush();
          }
        });
  }

  /** Returns a download that has half a second for its "call" or each "attempt", or no limit. */
  static GetObjectRequest briefly(String limit) {
    Duration brief = Duration.ofMillis(500);
    return GET.copy(
        r ->
            r.overrideConfiguration(
                c ->
                    c.apiCallTimeout(limit.equals("call") ? brief : null)
                        .apiCallAttemptTimeout(limit.equals("attempt") ? brief : null)));
  }

  S3ClientBuilder builder(URI store) {
    return Clients.of(S3Client.builder(), store).addPlugin(meter);
  }

  S3Client blocking(URI store) {
    return open(builder(store).build());
  }

  S3AsyncClient reactive(URI store) {
    return open(Clients.asynchronous(store).addPlugin(meter).build());
  }

  <T extends AutoCloseable> T open(T resource) {
    opened.add(resource);
    return resource;
  }

  List<String> headlinesLater() {
    clock.addAndGet(500_000_000);
    return headlines();
  }

  List<String> headlines() {
    return Rules.findings(Fleet.of("here", before, telemetry.snapshot()), new Thresholds(10e6, 1e6))
        .stream()
        .map(it -> it.kind().label() + " " + it.culprit())
        .toList();
  }
}
