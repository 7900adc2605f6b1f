package io.weir.cli.demo;

import io.weir.cli.common.ExportOptions;
import io.weir.core.Configuration;
import io.weir.core.CoreSettings;
import io.weir.core.ExporterStatus;
import io.weir.core.Telemetry;
import io.weir.spi.Setting;
import java.io.IOException;
import java.io.PrintWriter;
import java.net.URI;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import org.jline.utils.Signals;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

/** {@code weir demo}. */
@Command(
    name = "demo",
    description = {
      "Move real bytes over loopback, and serve and check their metrics.",
      "It runs for ten seconds, or until Ctrl-C. Unless a setting says otherwise, it serves on"
          + " 127.0.0.1, on the first free port of "
          + ExportOptions.PORTS
          + "."
    },
    sortOptions = false)
@SuppressWarnings("NullAway.Init") // picocli sets the fields.
public final class DemoCommand implements Callable<Integer> {
  private static final int SECONDS = 10;
  private static final Setting<Integer> TRANSFERS =
      Setting.integer("transfers", 0, 0, Integer.MAX_VALUE, "");

  @Spec CommandSpec spec;

  @Option(
      names = "--transfers",
      paramLabel = "N",
      description = "Stop after exactly N transfers, however long they take.")
  String transfers = "";

  @Option(
      names = "--linger",
      paramLabel = "SECONDS",
      description = "Keep serving this long after the report. Takes a unit too, as in 5m, or inf.")
  String linger = "";

  @Mixin ExportOptions export = new ExportOptions(List.of(), List.of());

  @Override
  public Integer call() throws IOException, InterruptedException {
    // People group the digits of a large count.
    String digits = transfers.replaceAll("(?<=\\d)[_,](?=\\d{3}(?!\\d))", "");
    int limit = TRANSFERS.parse(digits, "--transfers");
    Duration lingering = ExportOptions.linger(linger);
    Configuration configuration =
        ExportOptions.localByDefault(export.configuration())
            .withDefault(ExportOptions.PORT_SETTING, ExportOptions.PORTS);

    CountDownLatch stop = openedBySignal();
    try (Telemetry telemetry = Telemetry.builder("demo").configuration(configuration).start()) {
      introduce(telemetry);
      boolean timed = Setting.clean(digits).isEmpty();
      var traffic = new DemoTraffic(telemetry, timed ? Long.MAX_VALUE : limit);
      double seconds = traffic.run(at -> stop.getCount() == 0 || (timed && at >= SECONDS), err());
      boolean filtered = !configuration.get(CoreSettings.ENABLED_METRICS).isEmpty();
      new DemoReport(spec.commandLine().getOut(), traffic, telemetry.snapshot().agents().get(0))
          .print(seconds, filtered);
      requireDelivered(telemetry);
      if (!lingering.isZero() && stop.getCount() > 0) {
        err().println();
        err().println("Still exporting. Press Ctrl-C to stop.");
        var unused = stop.await(Setting.nanos(lingering), TimeUnit.NANOSECONDS);
      }
    }
    return 0;
  }

  /**
   * Turns the first Ctrl-C or SIGTERM into a request to stop; a second one ends the JVM as usual. A
   * shutdown hook would not do: Weir's own closes the exporters that the demo has yet to check.
   */
  private static CountDownLatch openedBySignal() {
    var stop = new CountDownLatch(1);
    for (String signal : List.of("INT", "TERM")) {
      var usual = new AtomicReference<Object>();
      Runnable once =
          () -> {
            Signals.unregister(signal, usual.get());
            stop.countDown();
          };
      usual.set(Signals.register(signal, once));
    }
    return stop;
  }

  private void introduce(Telemetry telemetry) {
    PrintWriter err = err();
    err.println("Exchanging blocks with 4 loopback peers through NIO sockets.");
    err.printf(
        "One peer answers %s ms late; the metrics will show which.%n%n",
        DemoTraffic.SLOW_PEER_MILLIS);
    for (ExporterStatus exporter : telemetry.status().exporters()) {
      String url = exporter.endpoint().map(URI::toString).orElse("");
      if (exporter.name().equals("prometheus") && !url.isEmpty()) {
        String local = url.replaceFirst("//(0\\.0\\.0\\.0|\\[[0:]+]):", "//127.0.0.1:");
        err.printf("Metrics:  %s%nWatch:    weir top %s%n", local, local);
      } else {
        err.println("Exporter: " + exporter.name() + (url.isEmpty() ? "" : " at " + url));
      }
    }
    err.println();
  }

  private static void requireDelivered(Telemetry telemetry) throws IOException {
    boolean flushed = telemetry.flush();
    for (ExporterStatus exporter : telemetry.status().exporters()) {
      if (exporter.state() != ExporterStatus.State.RUNNING) {
        throw new IOException(
            "The %s exporter did not deliver these counts: %s"
                .formatted(exporter.name(), exporter.lastError().orElse("it does not answer.")));
      }
    }
    if (!flushed) {
      throw new IOException("An exporter did not deliver these counts within close.timeout.");
    }
  }

  private PrintWriter err() {
    return spec.commandLine().getErr();
  }
}
