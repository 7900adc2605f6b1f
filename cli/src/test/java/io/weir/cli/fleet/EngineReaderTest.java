package io.weir.cli.fleet;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.MINUTES;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import com.sun.net.httpserver.HttpServer;
import io.weir.cli.Run;
import io.weir.cli.scrape.Address;
import io.weir.spi.Descriptor;
import io.weir.spi.Labels;
import io.weir.spi.Metrics;
import io.weir.testing.Logs;
import io.weir.testing.Ports;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class EngineReaderTest {
  private final int port = Ports.free();
  private final AtomicLong clock = new AtomicLong();
  private final EngineReader reader =
      new EngineReader(Address.parse("" + port), "vllm", "node-3:8100", clock::get);

  @AutoClose private final Logs logs = Logs.capture();

  private volatile Supplier<String> page = () -> "";
  private @Nullable HttpServer server;

  @AfterEach
  void stop() {
    if (server != null) {
      server.stop(0);
    }
  }

  @Test
  void countsThatWereThereBeforeTheCollectorHaveNoAgeUntilTheyRise() throws Exception {
    serve(() -> failed(3));
    reader.read();
    assertThat(shown(Metrics.ENGINE_ERRORS)).contains("failed_transfers 3", "expired_leases 0");
    assertThat(shown(Metrics.ENGINE_LAST_ERROR)).isEmpty();

    page = () -> failed(4);
    reader.read();
    clock.addAndGet(SECONDS.toNanos(7));
    reader.read();

    assertThat(shown(Metrics.ENGINE_LAST_ERROR)).containsExactly("failed_transfers 7000000");
  }

  @Test
  void loadingEngineIsNoWarningAndItsFirstCountsHaveJustRisen() throws Exception {
    reader.read();
    assertThat(reader.figures().sum(Metrics.ENGINE_UP)).isZero();

    serve(() -> failed(3));
    reader.read();

    assertThat(reader.figures().label(Metrics.ENGINE_UP, Labels.ENGINE))
        .contains("vllm@node-3:8100");
    assertThat(shown(Metrics.ENGINE_LAST_ERROR)).containsExactly("failed_transfers 0");
    assertThat(logs.warnings()).isEmpty();
  }

  @Test
  void restartIsNoErrorButWhatFollowsItIs() throws Exception {
    serve(() -> failed(9) + "vllm:nixl_num_kv_expired_reqs_total 5\n");
    reader.read();

    page = () -> failed(0) + "vllm:nixl_num_kv_expired_reqs_total 2\n";
    reader.read();

    assertThat(shown(Metrics.ENGINE_LAST_ERROR)).containsExactly("expired_leases 0");
  }

  @Test
  void engineThatNeverComesUpIsOneWarning() throws Exception {
    clock.addAndGet(MINUTES.toNanos(11));
    reader.read();
    reader.read();

    assertThat(logs.warnings()).singleElement().asString().contains("nothing is listening");
  }

  @Test
  void wrongPageIsAWarningAtOnceAndTheCountsStay() throws Exception {
    serve(() -> failed(3));
    reader.read();

    page = () -> "#".repeat(17 << 20);
    reader.read();

    assertThat(logs.warnings()).singleElement().asString().contains("longer than 16 MiB");
    assertThat(reader.figures().sum(Metrics.ENGINE_UP)).isZero();
    assertThat(shown(Metrics.ENGINE_ERRORS)).contains("failed_transfers 3");
  }

  @Test
  void figuresDoNotWaitForAnEngineThatHangs() throws Exception {
    var during = new CompletableFuture<Long>();
    serve(
        () -> {
          during.complete(reader.figures().sum(Metrics.ENGINE_UP));
          return failed(0);
        });

    reader.read();

    assertThat(during).isCompletedWithValue(0L);
    assertThat(reader.figures().sum(Metrics.ENGINE_UP)).isOne();
  }

  @Test
  void ranksAndCountersOfOneKindAddUp() throws Exception {
    serve(
        () ->
            """
            sglang:num_transfer_failed_reqs_total{dp_rank="0"} 1.0
            sglang:num_transfer_failed_reqs_total{dp_rank="1"} 2.0
            sglang:num_transfer_failed_reqs_created{dp_rank="1"} 1.7e9
            sglang:num_bootstrap_failed_reqs_total{dp_rank="0"} 4.0
            sglang:num_bootstrap_failed_reqs_total{dp_rank="1"} NaN
            """);
    EngineReader named = EngineReader.of("http://127.0.0.1:" + port, "node-3");

    named.read();

    Labels engine = Labels.of(Labels.ENGINE, "sglang@node-3:" + port);
    assertThat(named.figures().sum(Metrics.ENGINE_ERRORS, engine)).isEqualTo(7);
  }

  @Test
  void anotherCollectorsPageIsNotTakenForAnEngines() throws Exception {
    String engine = "{engine=\"vllm@node-9:8000\"";
    serve(
        () ->
            "%s%s} 1\n%s%s,kind=\"expired_leases\"} 4\n"
                .formatted(Metrics.ENGINE_UP.name(), engine, Metrics.ENGINE_ERRORS.name(), engine));

    reader.read();

    assertThat(logs.warnings()).singleElement().asString().contains("no metric of vLLM");
    assertThat(shown(Metrics.ENGINE_ERRORS)).isEmpty();
  }

  @Test
  void passwordIsRefusedAndNoSecretIsShown() throws Exception {
    serve(() -> "other_total 1\n");
    EngineReader guarded = EngineReader.of("http://127.0.0.1:" + port + "?k=s3cr", "h");

    guarded.read();

    assertThat(logs.warnings()).singleElement().asString().contains("no metric of vLLM");
    assertThat(logs.messages() + " " + guarded.figures()).doesNotContain("s3cr");
    for (String url : List.of("http://me:s3cr/t@h:1", "http://me:s3cr%@h:1", "me:s3cr@h:1")) {
      Run run = Run.weir("collect", "--engine-metrics", url, "folder");
      assertThat(run.code()).isEqualTo(2);
      assertThat(run.err()).contains("--engine-metrics").doesNotContain("s3cr");
    }
  }

  @Test
  void doctorReadsAnEnginesOwnPort() throws Exception {
    var count = new AtomicLong();
    serve(() -> failed(count.incrementAndGet()));

    Run rising = Run.weir("doctor", "--for=100ms", "" + port);
    page = () -> failed(5);
    Run steady = Run.weir("doctor", "--for=100ms", "" + port);

    assertThat(rising.out())
        .containsPattern("ENGINE ERRORS +The engine vllm@127.0.0.1:" + port + " ")
        .doesNotContain("NOTE");
    assertThat(steady.out())
        .containsPattern("NOTE .*\\(failed transfers: 5\\), but none of these during the watch")
        .doesNotContain("ENGINE ERRORS");
    assertThat(steady.code()).as("It saw no agent").isEqualTo(3);
  }

  private static String failed(long count) {
    return "vllm:nixl_num_failed_transfers_total{engine=\"0\"} " + count + ".0\n";
  }

  private List<String> shown(Descriptor metric) {
    return reader
        .figures()
        .points(metric)
        .map(point -> point.labels().get(Labels.KIND).orElseThrow() + " " + point.value())
        .toList();
  }

  private void serve(Supplier<String> first) throws IOException {
    page = first;
    server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), port), 0);
    server.createContext(
        "/metrics",
        exchange -> {
          try (exchange) {
            byte[] bytes = page.get().getBytes(UTF_8);
            exchange.sendResponseHeaders(200, bytes.length);
            exchange.getResponseBody().write(bytes);
          }
        });
    server.start();
  }
}
