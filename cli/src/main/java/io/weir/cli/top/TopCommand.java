package io.weir.cli.top;

import io.weir.cli.fleet.EndpointState;
import io.weir.cli.fleet.MetricsEndpoint;
import io.weir.cli.fleet.Source;
import io.weir.cli.fleet.Watch;
import io.weir.cli.fleet.WatchOptions;
import io.weir.findings.Thresholds;
import io.weir.spi.SettingException;
import java.io.IOException;
import java.io.PrintWriter;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

/** {@code weir top}. */
@Command(
    name = "top",
    description = {
      "Watch the agents and peers of Weir or NIXL endpoints.",
      "Keys: f findings, t transfers, m matrix, a agents, p peers, q quit."
    })
@SuppressWarnings("NullAway.Init") // picocli sets the fields.
public final class TopCommand implements Callable<Integer> {
  static final String NO_AGENTS = "The endpoint answers, but has no agent of Weir or NIXL yet.";

  @Spec CommandSpec spec;

  @Option(names = "--once", description = "Print one plain table, as when not on a terminal.")
  boolean once;

  @Option(
      names = "--interval",
      paramLabel = "TIME",
      defaultValue = "1s",
      description = "Time between readings, from 100ms to 1h. Default: ${DEFAULT-VALUE}.")
  String interval;

  @Option(
      names = "--web",
      description =
          "Serve a page for a browser, on loopback. A URL may then be the folder of a history.")
  boolean web;

  @Option(names = "--port", paramLabel = "PORT", description = "Its port. Default: any free one.")
  @Nullable Integer port;

  @Mixin WatchOptions options;

  @Override
  public Integer call() throws IOException, InterruptedException {
    Duration pause = WatchOptions.time("--interval", interval);
    Thresholds thresholds = options.thresholds();
    if (web && once) {
      throw new SettingException("Give either --web or --once.");
    }
    if (!web && port != null) {
      throw new SettingException(
          "--port is the port of --web. To read the endpoint on a port, give only its number.");
    }
    if (web) {
      new WebView(port == null ? 0 : port, spec.commandLine().getErr())
          .serve(options, pause, thresholds);
      return ExitCode.OK;
    }
    List<Source> endpoints = options.endpoints();
    Optional<LiveView> terminal = once ? Optional.empty() : LiveView.open();
    if (terminal.isEmpty()) {
      // A lone endpoint delays no other, so each of its answers gets the whole time.
      Duration grace =
          endpoints.size() == 1 ? MetricsEndpoint.TIMEOUT.multipliedBy(2) : Watch.GRACE;
      print(Frame.of(Watch.once(endpoints, pause, grace), thresholds));
      return ExitCode.OK;
    }
    try (LiveView view = terminal.get();
        Watch watch = Watch.start(endpoints, pause)) {
      view.show(watch, thresholds);
    }
    return ExitCode.OK;
  }

  private void print(Frame frame) throws IOException {
    if (!frame.isLive()) {
      EndpointState first = frame.sources().get(0);
      String others = frame.sources().size() == 1 ? "" : " No other endpoint answers either.";
      throw new IOException("Cannot read " + first.url() + ": " + first.problem() + "." + others);
    }
    PrintWriter out = spec.commandLine().getOut();
    PlainTable.lines(frame).forEach(out::println);
    if (frame.rows().isEmpty()) {
      spec.commandLine().getErr().println("weir: " + NO_AGENTS);
    }
  }
}
