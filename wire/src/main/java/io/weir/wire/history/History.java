package io.weir.wire.history;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Comparator.comparing;

import io.weir.spi.Finding;
import io.weir.spi.Text;
import io.weir.wire.history.Entry.Life;
import io.weir.wire.history.Entry.Opened;
import io.weir.wire.history.Entry.Pulse;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * What some folders of the {@code history} exporter hold, read together.
 *
 * @param incidents the earliest first. A gap, a damaged log and a folder that saw no agent are each
 *     one of the kind {@code blind}, so none at all is an all-clear.
 * @param lives agents' starts and ends
 * @param pulses the earliest first
 * @param notes printable sentences about what was left out, and is no finding
 */
public record History(
    List<Incident> incidents, List<Life> lives, List<Pulse> pulses, List<String> notes) {
  /** A writer's start, a random part, and the file's number among that writer's. */
  private static final String NAME = "\\d{8}T\\d{6}Z-[0-9a-f]{8}-\\d{9}";

  public static final Pattern LOG_NAME = Pattern.compile(NAME + "\\.jsonl");
  public static final Pattern SNAPSHOT_NAME = Pattern.compile(NAME + "\\.json\\.gz");

  /** No writer's log comes near this. */
  private static final int MAX_LOG_BYTES = 16 << 20;

  /**
   * Returns whether a command's argument names a history's folder, and not an endpoint. It does if
   * it begins as a path does. A bare name, which could be a host's, must also hold a history.
   */
  public static boolean isFolder(String argument) {
    try {
      return argument.matches("(?s)[/.~].*")
          || (!argument.matches("\\d*") && !logsIn(Path.of(argument)).isEmpty());
    } catch (IOException | InvalidPathException e) {
      return false;
    }
  }

  /**
   * Reads folders, and the folders directly in them, while their writers may still be writing.
   *
   * @param since leaves out what was over before then; {@link Instant#EPOCH} leaves out nothing
   * @throws IOException with a message for the user, if a folder cannot be read
   */
  public static History read(List<Path> folders, Instant since) throws IOException {
    Instant now = Instant.now();
    Map<String, Journal> byWriter = new HashMap<>();
    Map<Path, Optional<Journal>> byName = new HashMap<>();
    List<Sighting> sightings = new ArrayList<>();
    List<String> notes = new ArrayList<>();
    for (Path folder : folders) {
      Set<Journal> own = new LinkedHashSet<>();
      for (Path log : logsIn(folder)) {
        // A log that is given twice, or with a copy of it, counts once.
        if (!byName.containsKey(log.getFileName())) {
          byName.put(log.getFileName(), replay(log, byWriter, sightings, notes));
        }
        byName.getOrDefault(log.getFileName(), Optional.empty()).ifPresent(own::add);
      }
      if (own.stream().noneMatch(journal -> sawAgent(journal, since))) {
        String name = folder.toString();
        sightings.add(
            blind(
                name,
                "The history in %s has seen no agent%s."
                    .formatted(
                        Text.printable(name), since.equals(Instant.EPOCH) ? "" : " in that time"),
                "See that this is the folder of history.dir, and that an engine ran under Weir.",
                now,
                Optional.empty()));
      }
    }
    List<Journal> journals = List.copyOf(byWriter.values());
    for (Journal journal : journals) {
      sightings.addAll(journal.sightings());
      sightings.addAll(journal.gaps(journals, now));
    }
    return new History(
        Causes.join(sightings).stream().filter(it -> !it.lastSeen().isBefore(since)).toList(),
        since(since, journals.stream().flatMap(it -> it.lives.stream())),
        since(since, journals.stream().flatMap(it -> it.pulses.stream())),
        notes);
  }

  private static <T extends Entry> List<T> since(Instant since, Stream<T> entries) {
    return entries.filter(it -> !it.time().isBefore(since)).sorted(comparing(Entry::time)).toList();
  }

  private static boolean sawAgent(Journal journal, Instant since) {
    return journal.pulses.stream().anyMatch(it -> it.agents() > 0 && !it.time().isBefore(since))
        || journal.lives.stream().anyMatch(it -> !it.time().isBefore(since));
  }

  private static List<Path> logsIn(Path folder) throws IOException {
    if (!Files.isDirectory(folder)) {
      throw new IOException(
          Text.quote(folder.toString()) + " is not a folder. Give the folder of history.dir.");
    }
    try (Stream<Path> files = Files.walk(folder.toRealPath(), 2)) {
      return files
          .filter(it -> LOG_NAME.matcher(String.valueOf(it.getFileName())).matches())
          .filter(Files::isRegularFile)
          .sorted(comparing(Path::getFileName))
          .toList();
    } catch (UncheckedIOException e) {
      throw e.getCause();
    }
  }

  private static Optional<Journal> replay(
      Path log, Map<String, Journal> byWriter, List<Sighting> sightings, List<String> notes)
      throws IOException {
    String[] lines;
    Instant modified;
    try (InputStream in = Files.newInputStream(log)) {
      lines = new String(in.readNBytes(MAX_LOG_BYTES), UTF_8).split("\n", -1);
      modified = Files.getLastModifiedTime(log).toInstant();
    } catch (NoSuchFileException e) {
      return Optional.empty(); // A writer has just made room.
    }
    String name = Text.printable(log.toString());
    Journal journal = null;
    int damaged = 0;
    for (int i = 0; i < lines.length - 1; i++) {
      Entry entry = EntryJson.parse(lines[i]).orElse(null);
      if (entry instanceof Opened opened) {
        if (opened.version() != Entry.VERSION) {
          throw new IOException(
              "%s has version %s, and this Weir reads only version %s. Use a newer Weir."
                  .formatted(name, opened.version(), Entry.VERSION));
        }
        journal = byWriter.computeIfAbsent(opened.writer(), unused -> new Journal(opened));
      }
      if (entry == null || journal == null) {
        damaged++;
      } else {
        journal.add(entry, log);
      }
    }
    if (!lines[lines.length - 1].isEmpty()) {
      notes.add("The last record of " + name + " is cut short, and was left out.");
    }
    if (damaged > 0) {
      Instant time = journal == null ? modified : journal.lastSeen;
      sightings.add(
          blind(
              log.toString(),
              "Of the records in %s, %s cannot be read.".formatted(name, damaged),
              "An incident may be missing. Copy the file again, or use a newer Weir.",
              time,
              Optional.of(time)));
    }
    return Optional.ofNullable(journal);
  }

  static Sighting blind(
      String culprit, String evidence, String advice, Instant from, Optional<Instant> to) {
    var finding = new Finding(Finding.Kind.BLIND, culprit, evidence, advice);
    return new Sighting(
        finding,
        finding,
        /* local= */ true,
        culprit,
        from,
        from,
        to.orElse(from),
        to.isEmpty(),
        List.of(),
        Optional.empty());
  }
}
