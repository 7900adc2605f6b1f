package io.weir.cli;

import io.weir.core.Configuration;
import io.weir.spi.Setting;
import java.io.IOException;
import java.io.PrintWriter;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

/** {@code weir run}: the collector's half. {@code bin/weir-run} runs the command. */
@Command(
    name = "run",
    customSynopsis = "weir run [OPTIONS] -- COMMAND...",
    description = {
      "Run a command under the tap, and export its NIXL transfers until it ends.",
      "The command takes this process's place, and no failure of the collector ends it.",
      "The port is " + RunCommand.PORT + " by default."
    },
    footer = "%nExample: weir run -- vllm serve ...%n")
@SuppressWarnings("NullAway.Init") // picocli sets the fields.
final class RunCommand implements Callable<Integer>, ExportOptions.OwnSettings {
  static final String PORT = "9464";

  private static final Setting<Duration> LINGER =
      Setting.duration("linger", "0", ChronoUnit.SECONDS, Duration.ZERO, "");

  @Spec CommandSpec spec;
  @Mixin ExportOptions options;

  @Option(
      names = "--linger",
      paramLabel = "SECONDS",
      description =
          "Keep exporting this long after the command ends, for a last scrape. Takes a unit"
              + " too, as in 5m.")
  String linger = "";

  @Option(names = "--transports", description = TapLibrary.TRANSPORTS_HELP)
  boolean transports;

  @Parameters(hidden = true)
  List<String> stray = new ArrayList<>();

  @Override
  public List<Setting<?>> ownSettings() {
    return new CollectCommand().ownSettings();
  }

  @Override
  public List<Setting<?>> unusedSettings() {
    return new CollectCommand().unusedSettings();
  }

  @Override
  public Integer call() throws IOException, InterruptedException {
    Launcher launcher = Launcher.find().filter(unused -> stray.isEmpty()).orElseThrow(this::misuse);
    Duration lingering = LINGER.parse(linger, "--linger");
    Configuration settings = besideEngine(options.configuration());
    PrintWriter err = spec.commandLine().getErr();
    TapLibrary.whyMissing(transports).ifPresent(why -> Messages.print(err, "warning: " + why));
    new Companion(launcher, settings, err).run(lingering);
    return 0;
  }

  /** We start first, and NIXL turns its own telemetry off if it finds its port taken. */
  static Configuration besideEngine(Configuration shared) {
    return EngineAdvice.withoutEngine(shared)
        .withoutVariable(Launcher.VARIABLE)
        .withoutVariable("NIXL_TELEMETRY_PROMETHEUS_PORT")
        .withoutVariable("NIXL_TELEMETRY_DOCA_PROMETHEUS_PORT")
        .withDefault("prometheus.port", PORT);
  }

  private ParameterException misuse() {
    return new ParameterException(
        spec.commandLine(),
        "Give run first, then its options, then -- and the command: weir run --port 9464 -- vllm"
            + " serve ...");
  }
}
