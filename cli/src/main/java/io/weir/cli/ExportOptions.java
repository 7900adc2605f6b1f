package io.weir.cli;

import io.weir.core.Configuration;
import io.weir.core.CoreSettings;
import io.weir.spi.Setting;
import io.weir.spi.SettingException;
import io.weir.spi.Text;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

/** The options of a command that runs exporters. Its {@code --help} then lists the settings. */
@SuppressWarnings("NullAway.Init") // picocli sets the fields.
public final class ExportOptions {
  /** A command that reads settings of its own, to be listed and spell-checked with the rest. */
  interface OwnSettings {
    /** Returns their declarations. */
    List<Setting<?>> ownSettings();

    /** Returns the core's settings that mean nothing to it, which its help leaves out. */
    default List<Setting<?>> unusedSettings() {
      return List.of();
    }
  }

  @Spec(Spec.Target.MIXEE)
  CommandSpec command;

  @Option(
      names = "--exporter",
      paramLabel = "LIST",
      description = "Exporters to run; see weir exporters. Default: prometheus.")
  List<String> exporters = new ArrayList<>();

  @Option(
      names = "--port",
      paramLabel = "N",
      description = "Port of /metrics; 0 for any free one, or a range such as 9090-9097.")
  @Nullable String port;

  @Option(names = "--local", description = "Listen on 127.0.0.1 only.")
  boolean local;

  @Option(
      names = "--set",
      paramLabel = "NAME=VALUE",
      description = "Give a value to any setting below. May be repeated.")
  List<String> assignments = new ArrayList<>();

  /** Returns the options on top of the environment: strict, and enabled whatever that says. */
  public Configuration configuration() {
    Configuration configuration =
        withAssignments(assignments)
            .declaring(ownSettings(command))
            .withDefault(CoreSettings.EXPORTER.name(), "prometheus");
    if (!exporters.isEmpty()) {
      List<String> names =
          exporters.stream().flatMap(list -> Setting.split(Setting.clean(list)).stream()).toList();
      configuration =
          configuration.with(CoreSettings.EXPORTER.name(), String.join(",", names), "--exporter");
    }
    if (port != null) {
      configuration = configuration.with("prometheus.port", port, "--port");
    }
    if (local) {
      for (String name : List.of("prometheus.local", "doca.prometheus.local")) {
        // Declared, since the plugin that reads it may have been taken out.
        List<Setting<?>> known = List.of(Setting.bool(name, false, ""));
        configuration = configuration.declaring(known).with(name, "yes", "--local");
      }
    }
    return configuration
        .with(CoreSettings.ENABLE.name(), "yes", "the command")
        .with(CoreSettings.STRICT.name(), "yes", "the command");
  }

  /** Returns the environment, with the values of {@code --set} on top. */
  static Configuration withAssignments(List<String> assignments) {
    Configuration configuration = installed(NixlConfigFile.addTo(Configuration.system()));
    for (String assignment : assignments) {
      String[] parts = Setting.clean(assignment).split("=", 2);
      if (parts.length < 2 || parts[0].isBlank()) {
        throw new SettingException(
            "--set takes NAME=VALUE, such as prometheus.port=9091, not "
                + Text.quote(assignment)
                + ".");
      }
      configuration = configuration.with(parts[0], parts[1], "--set");
    }
    return configuration;
  }

  /** Adds the plugins of the distribution that the launcher named, if any. */
  static Configuration installed(Configuration configuration) {
    String home = System.getProperty("weir.home");
    return home != null && Files.exists(Path.of(home, "plugins"))
        ? configuration.withPluginFolder(Path.of(home, "plugins"))
        : configuration;
  }

  static List<Setting<?>> ownSettings(CommandSpec command) {
    return command.userObject() instanceof OwnSettings own ? own.ownSettings() : List.of();
  }
}
