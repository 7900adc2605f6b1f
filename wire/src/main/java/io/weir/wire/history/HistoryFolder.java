package io.weir.wire.history;

import io.weir.spi.Descriptor;
import io.weir.spi.Point;
import io.weir.spi.Setting;
import io.weir.spi.Settings;
import io.weir.spi.Snapshot;
import io.weir.spi.Unit;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Where a history is, and which of the files there belong to it. */
public final class HistoryFolder {
  public static final Setting<Optional<Path>> SETTING =
      Setting.path(
          "history.dir",
          "The folder of the history. By default it is $XDG_STATE_HOME/weir, or else"
              + " ~/.local/state/weir.");

  /** A writer's start, a random part, and the file's number among that writer's. */
  private static final String NAME = "\\d{8}T\\d{6}Z-[0-9a-f]{8}-\\d{9}";

  public static final Pattern LOG = Pattern.compile(NAME + "\\.jsonl");
  public static final Pattern SNAPSHOT = Pattern.compile(NAME + "\\.json\\.gz");

  /** Tells a host's page which logs are its own. The two plugins share nothing but snapshots. */
  public static final Descriptor WRITER =
      Descriptor.of(
          Descriptor.Kind.GAUGE,
          "weir_exporter_history_writer",
          Unit.NONE,
          "The random part of the names of this host's files in the history.");

  private HistoryFolder() {}

  /** Returns the logs that the host of a snapshot has written, and none of another run's. */
  public static List<Path> logsOf(Snapshot snapshot, Settings settings) throws IOException {
    List<Path> logs = new ArrayList<>();
    for (Point writer : snapshot.points(WRITER)) {
      var name = Pattern.compile("(?=.*Z-%08x-)".formatted(writer.value()) + LOG);
      logs.addAll(files(of(settings), name));
    }
    return logs;
  }

  /** Returns the folder that the settings name, or else the user's own. */
  public static Path of(Settings settings) throws IOException {
    Map<String, String> variables = settings.environment();
    String home = variables.getOrDefault("HOME", System.getProperty("user.home"));
    Stream<Path> defaults =
        Stream.of(
            Path.of(variables.getOrDefault("XDG_STATE_HOME", ""), "weir"),
            Path.of(home, ".local", "state", "weir"));
    return settings
        .require(SETTING)
        .map(Path::toAbsolutePath)
        .or(() -> defaults.filter(Path::isAbsolute).findFirst())
        .orElseThrow(() -> new IOException("This user has no home. Set history.dir to a folder."));
  }

  /** Returns the regular files in a folder that have such a name, in the order of their names. */
  public static List<Path> files(Path folder, Pattern name) throws IOException {
    return list(folder).stream()
        .filter(it -> name.matcher(String.valueOf(it.getFileName())).matches())
        .filter(Files::isRegularFile)
        .toList();
  }

  /** Returns the folders directly in one, where the copies from several hosts may be. */
  static List<Path> children(Path folder) throws IOException {
    return list(folder).stream()
        .filter(it -> Files.isDirectory(it) && !it.endsWith("lost+found"))
        .toList();
  }

  private static List<Path> list(Path folder) throws IOException {
    try (Stream<Path> all = Files.list(folder)) {
      return all.sorted().toList();
    } catch (UncheckedIOException e) {
      throw e.getCause();
    }
  }
}
