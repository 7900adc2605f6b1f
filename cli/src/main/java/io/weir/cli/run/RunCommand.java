package io.weir.cli.run;

import static java.util.stream.Collectors.joining;

import io.weir.cli.collect.CollectCommand;
import io.weir.cli.collect.EngineAdvice;
import io.weir.cli.collect.EngineOptions;
import io.weir.cli.common.ExportOptions;
import io.weir.cli.common.Messages;
import io.weir.cli.fleet.EngineReader;
import io.weir.cli.tap.TapCommand;
import io.weir.collector.kind.CollectorSettings;
import io.weir.core.Configuration;
import io.weir.core.CoreSettings;
import io.weir.core.ExporterHost;
import io.weir.nixl.store.StoreSettings;
import io.weir.spi.Setting;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.concurrent.Callable;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

/**
 * The options of {@code weir run}, and its two steps in Java. The supervisor in {@code native/run}
 * starts each with the user's options, and never with the command.
 */
@Command(
    name = "run",
    customSynopsis = "weir run [OPTIONS] -- COMMAND...",
    description = {
      "Run a command under the tap, and export its NIXL transfers until it ends.",
      "The command takes this process's place, and no failure of the collector ends it.",
      "The port is the first free one from " + ExportOptions.PORT + " by default.",
      "By default it keeps a history, which weir doctor DIR reads."
    },
    footer = "%nExample: weir run -- vllm serve ...%n")
@SuppressWarnings("NullAway.Init") // picocli sets the fields.
public final class RunCommand implements Callable<Integer> {
  private static final List<Setting<?>> READ_BY_TAP =
      List.of(CoreSettings.HISTOGRAM_BUCKETS_US, CoreSettings.HOSTNAME, StoreSettings.RANK_ENV);

  @Spec CommandSpec spec;
  @Mixin ExportOptions options = CollectCommand.exportOptions();
  @Mixin EngineOptions engineOptions;

  @Option(
      names = "--linger",
      paramLabel = "SECONDS",
      description =
          "Keep exporting this long after the command ends, for a last scrape. Takes a unit"
              + " too, as in 5m.")
  String linger = "";

  @Option(names = "--transports", arity = "0", description = TapCommand.TRANSPORTS_HELP)
  boolean transports;

  enum Step {
    CHECK,
    COLLECT
  }

  @Option(names = "--step", hidden = true)
  @Nullable Step step;

  @Parameters(hidden = true)
  List<String> stray = new ArrayList<>();

  /**
   * Returns the arguments with the user's options, which the supervisor keeps out of {@code ps}.
   */
  public static String[] withHiddenOptions(String[] args) {
    List<String> words = new ArrayList<>(List.of(args));
    if (args.length > 1 && args[1].startsWith("--step=")) {
      words.addAll(
          1,
          Stream.iterate(0, i -> i + 1)
              .map(i -> System.getenv("_WEIR_RUN_OPTION_" + i))
              .takeWhile(Objects::nonNull)
              .toList());
    }
    return words.toArray(String[]::new);
  }

  @Override
  public Integer call() throws InterruptedException {
    if (step == null || !stray.isEmpty()) {
      throw new ParameterException(
          spec.commandLine(),
          "Give run first, then its options, then -- and the command: weir run --port 9464 -- vllm serve ...");
    }
    if (step == Step.CHECK) {
      Messages.silence(); // The collector is about to say the same.
    }
    Duration lingering = ExportOptions.linger(linger);
    Configuration settings = besideEngine(options.configuration());
    List<EngineReader> engines = engineOptions.readers(settings);
    if (step == Step.CHECK) {
      check(settings, lingering);
    } else {
      engines.forEach(EngineReader::start);
      new RunCollector(settings, engines, lingering, spec.commandLine().getErr())
          .runUntilEndOf(System.in);
    }
    return 0;
  }

  /** Throws for a setting that the collector would refuse, or prints the supervisor's variables. */
  private void check(Configuration settings, Duration lingering) {
    CoreSettings.all().forEach(settings::get);
    CollectorSettings.all().forEach(settings::get);
    try {
      ExporterHost.check(settings);
    } catch (IllegalStateException ignored) {
      // The settings are not at fault. The collector reports it, and keeps trying.
    }
    TapCommand.whyMissing(transports)
        .ifPresent(why -> Messages.print(spec.commandLine().getErr(), "warning: " + why));
    Map<String, String> variables = tapVariables(settings);
    variables.put("WEIR_RUN_LINGER_MILLIS", Long.toString(Setting.nanos(lingering) / 1_000_000));
    // A NUL before each too, in case a plugin or the JVM has printed something.
    variables.forEach(
        (name, value) -> spec.commandLine().getOut().print("\0" + name + "=" + value + "\0"));
  }

  /** Returns the settings that the tap needs as variables, which are all that it can read. */
  private static Map<String, String> tapVariables(Configuration settings) {
    Map<String, String> variables = new TreeMap<>();
    for (Setting<?> setting : READ_BY_TAP) {
      Object value = settings.get(setting);
      String name = "WEIR_" + setting.name().toUpperCase(Locale.ROOT).replace('.', '_');
      String origin = settings.origin(setting).orElse(name);
      // A default may stand for a bad value of NIXL's, of which the collector must warn.
      boolean chosen = !value.equals(setting.defaultValue());
      if (origin.equals("--set") || (chosen && !origin.equals(name))) {
        List<?> items = value instanceof List<?> list ? list : List.of(value);
        variables.put(name, items.stream().map(String::valueOf).collect(joining(",")));
      }
    }
    settings
        .get(CollectorSettings.TAP_DIR)
        .ifPresent(
            folder -> variables.put(RunCollector.FOLDER, folder.toAbsolutePath().toString()));
    return variables;
  }

  /** NIXL turns its own telemetry off if it finds its port taken, so that port is left to it. */
  static Configuration besideEngine(Configuration shared) {
    return EngineAdvice.withoutEngine(shared)
        .withoutVariable("NIXL_TELEMETRY_PROMETHEUS_PORT")
        .withoutVariable("NIXL_TELEMETRY_DOCA_PROMETHEUS_PORT")
        .withDefault(CoreSettings.EXPORTER.name(), "prometheus,history")
        .withDefault(CoreSettings.FINDINGS_LOG.name(), "yes")
        .withDefault(ExportOptions.PORT_SETTING, ExportOptions.PORTS);
  }
}
