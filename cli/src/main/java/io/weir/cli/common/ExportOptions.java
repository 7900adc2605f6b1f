package io.weir.cli.common;

import io.weir.core.Configuration;
import io.weir.core.CoreSettings;
import io.weir.spi.Setting;
import io.weir.spi.SettingException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options of a command that runs exporters. Its {@code --help} then lists the settings. */
public final class ExportOptions {
  /** Where the commands serve, and look, unless they are told otherwise. */
  public static final int PORT = 9464;

  public static final int LAST_PORT = PORT + 15;

  /** The ports to try in turn, for a command of which several may run on one host. */
  public static final String PORTS = PORT + "-" + LAST_PORT;

  public static final String PORT_SETTING = "prometheus.port";

  private static final List<String> LOCAL = List.of("prometheus.local", "doca.prometheus.local");

  final List<Setting<?>> own;
  final List<Setting<?>> unused;

  @Option(
      names = "--exporter",
      paramLabel = "LIST",
      description =
          "Exporters to run; see weir exporters. Default: prometheus, and under weir run also history.")
  List<String> exporters = new ArrayList<>();

  @Option(
      names = "--port",
      paramLabel = "N",
      description =
          "Port of /metrics (prometheus.port); 0 for any free one, or a range such as 9464-9479."
              + " By default, "
              + PORT
              + " is tried first.")
  @Nullable String port;

  @Option(names = "--local", description = "Listen on 127.0.0.1 only.")
  boolean local;

  @Option(
      names = "--set",
      paramLabel = "NAME=VALUE",
      description = "Give a value to any setting below. May be repeated.")
  List<String> assignments = new ArrayList<>();

  /**
   * Makes the options of one command.
   *
   * @param own the command's own settings, to be listed and spell-checked with the rest
   * @param unused the core's settings that mean nothing to it, which its help leaves out
   */
  public ExportOptions(List<Setting<?>> own, List<Setting<?>> unused) {
    this.own = own;
    this.unused = unused;
  }

  /**
   * Returns the options on top of the environment. They are enabled whatever that says, and strict
   * but for NIXL's variables and file, which are the engine's.
   */
  public Configuration configuration() {
    Configuration configuration =
        withAssignments(assignments)
            .sharedWithNixl()
            .declaring(own)
            .withDefault(CoreSettings.EXPORTER.name(), "prometheus")
            .withDefault(PORT_SETTING, Integer.toString(PORT));
    if (!exporters.isEmpty()) {
      List<String> names =
          exporters.stream().flatMap(list -> Setting.split(Setting.clean(list)).stream()).toList();
      configuration =
          configuration.with(CoreSettings.EXPORTER.name(), String.join(",", names), "--exporter");
    }
    if (port != null) {
      configuration = configuration.with(PORT_SETTING, port, "--port");
    }
    if (local) {
      for (String name : LOCAL) {
        // The setting is declared here, since the plugin that reads it may have been taken out.
        List<Setting<?>> known = List.of(Setting.bool(name, false, ""));
        configuration = configuration.declaring(known).with(name, "yes", "--local");
      }
    }
    return configuration
        .with(CoreSettings.ENABLE.name(), "yes", "the command")
        .with(CoreSettings.STRICT.name(), "yes", "the command");
  }

  /** Keeps every endpoint on loopback, unless a setting says otherwise. */
  public static Configuration localByDefault(Configuration configuration) {
    return configuration.withDefault(LOCAL.get(0), "yes").withDefault(LOCAL.get(1), "yes");
  }

  /** Reads the value of {@code --linger}. */
  public static Duration linger(String typed) {
    return Setting.duration("linger", "0", ChronoUnit.SECONDS, Duration.ZERO, "")
        .parse(typed, "--linger");
  }

  /** Returns the environment, with the values of {@code --set} on top. */
  public static Configuration withAssignments(List<String> assignments) {
    Configuration configuration = installed(NixlConfigFile.addTo(Configuration.system()));
    for (int i = 0; i < assignments.size(); i++) {
      String[] parts = Setting.clean(assignments.get(i)).split("=", 2);
      if (parts.length < 2 || parts[0].isBlank()) {
        // The assignment is not quoted, since it may be a secret.
        throw new SettingException(
            "--set takes NAME=VALUE, such as prometheus.port=9091, and --set number %s has no %s."
                .formatted(i + 1, parts.length < 2 ? "equals sign" : "name"));
      }
      configuration = configuration.with(parts[0], parts[1], "--set");
    }
    return configuration;
  }

  /** Adds the plugins of the distribution that the launcher named, if any. */
  public static Configuration installed(Configuration configuration) {
    String home = System.getProperty("weir.home");
    return home != null && Files.exists(Path.of(home, "plugins"))
        ? configuration.withPluginFolder(Path.of(home, "plugins"))
        : configuration;
  }
}
