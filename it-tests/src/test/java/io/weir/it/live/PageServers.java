package io.weir.it.live;

import io.weir.core.Configuration;
import io.weir.core.ExporterHost;
import io.weir.spi.Exporter;
import io.weir.spi.Snapshot;
import io.weir.spi.SnapshotSource;
import io.weir.testing.Child;
import io.weir.testing.Sketch;
import io.weir.testing.Weir;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;

/** What serves the page to a test, and where. */
final class PageServers {
  static final Configuration LOCAL =
      Configuration.of(Map.of())
          .with("exporter", "prometheus")
          .with("prometheus.port", "0")
          .with("prometheus.local", "yes")
          .with("start.timeout", "2m")
          .with("findings.stuck.after", "1s");

  private PageServers() {}

  static Child web(String... arguments) throws IOException {
    ProcessBuilder command = Weir.command("top", "--web");
    command.command().addAll(List.of(arguments));
    return Child.start(command);
  }

  /** Each second is one of the sketch's intervals, so its rates are exact. */
  static SnapshotSource playing(Sketch sketch) {
    long start = Snapshot.now();
    return () -> {
      int seconds = (int) TimeUnit.NANOSECONDS.toSeconds(Snapshot.now() - start);
      return Snapshot.builder()
          .addAll(sketch.after(seconds + 1))
          .build(start + TimeUnit.SECONDS.toNanos(seconds));
    };
  }

  static String metricsOf(ExporterHost host) {
    return host.status().exporters().get(0).endpoint().orElseThrow().toString();
  }

  static String pageOf(ExporterHost host) {
    return metricsOf(host).replace("/metrics", "/ui");
  }

  static String pageOf(Exporter serving) {
    return serving.endpoint().orElseThrow().toString().replace("/metrics", "/ui");
  }

  /** Returns the link that it prints, which may have a token. */
  static String pageOf(Child top) {
    return top.awaitOutput("The page is at (http://127\\.0\\.0\\.1:\\d+/ui\\S*) ").group(1);
  }
}
