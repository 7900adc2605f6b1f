package io.weir.wire.history;

import io.weir.spi.Setting;
import io.weir.wire.history.Entry.Life;
import io.weir.wire.history.Entry.Pulse;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;

/**
 * What some folders of the {@code history} exporter hold, read together.
 *
 * @param incidents the earliest first. A gap, a damaged log and a folder that saw no agent are each
 *     one of the kind {@code blind}, so only a history that has none is an all-clear.
 * @param lives agents' starts and ends, the earliest first
 * @param pulses the earliest first
 * @param hosts those that saw agents
 * @param notes printable sentences about what was left out, and is no finding
 */
public record History(
    List<Incident> incidents,
    List<Life> lives,
    List<Pulse> pulses,
    List<String> hosts,
    List<String> notes) {
  /**
   * Returns whether a command's argument names a history's folder, and not an endpoint. It does if
   * it begins as a path does, or is a folder with the slash that a shell's completion adds. A bare
   * name, which could be a host's, must also hold a history.
   */
  public static boolean isFolder(String argument) {
    String text = Setting.clean(argument);
    try {
      return text.matches("(?s)[/.~].*")
          || (text.matches("[^:]*/") && Files.isDirectory(Path.of(text)))
          || (!text.matches("\\d*") && holdsLog(Path.of(text)));
    } catch (IOException | InvalidPathException e) {
      return false;
    }
  }

  private static boolean holdsLog(Path folder) throws IOException {
    for (Path each : HistoryFolder.children(folder)) {
      if (!HistoryFolder.files(each, HistoryFolder.LOG).isEmpty()) {
        return true;
      }
    }
    return !HistoryFolder.files(folder, HistoryFolder.LOG).isEmpty();
  }

  /**
   * Reads folders, and all that lie within them, while their writers may still be writing.
   *
   * @param since leaves out what was last seen before then; {@link Instant#EPOCH} keeps everything
   * @throws IOException with a message for the user, if one is no folder or is of a newer Weir
   */
  public static History read(List<Path> folders, Instant since) throws IOException {
    var reader = new HistoryReader(since, Instant.now());
    for (Path folder : folders) {
      reader.read(folder);
    }
    return reader.history();
  }

  /** Reads only {@linkplain HistoryFolder#logsOf the logs of one run}. */
  public static History ofRun(List<Path> logs) throws IOException {
    var reader = new HistoryReader(Instant.EPOCH, Instant.now());
    logs.forEach(log -> reader.add(log.resolveSibling(""), log));
    reader.notes.add(
        "This is only this run's history. For all, give its folder to weir top --web.");
    return reader.history();
  }
}
