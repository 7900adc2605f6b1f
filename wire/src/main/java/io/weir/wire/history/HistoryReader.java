package io.weir.wire.history;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Comparator.comparing;

import io.weir.spi.Text;
import io.weir.wire.history.Entry.Opened;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;

/** Reads the logs of some folders once. Whatever it cannot read or finds missing is a finding. */
final class HistoryReader {
  /** No writer's log comes near this. */
  private static final int MAX_LOG_BYTES = 16 << 20;

  private final Instant since;
  private final Instant now;

  // The logs by their names, so that a writer's are in their order and a copy counts once.
  private final Map<Path, Path> logs = new TreeMap<>();
  private final Map<Path, List<Path>> logsByFolder = new LinkedHashMap<>();

  private final Map<String, Journal> journals = new LinkedHashMap<>();
  private final List<Sighting> sightings = new ArrayList<>();
  final List<String> notes = new ArrayList<>();

  HistoryReader(Instant since, Instant now) {
    this.since = since;
    this.now = now;
  }

  void read(Path folder) throws IOException {
    if (!Files.isDirectory(folder)) {
      throw new IOException(
          Text.quote(folder.toString()) + " is not a folder. Give the folder of history.dir.");
    }
    if (!search(folder, new HashSet<>())) {
      logsByFolder.put(folder, List.of());
    } else if (!logsByFolder.containsKey(folder)) {
      // Among the copies from several hosts, an empty folder is a copy that failed.
      HistoryFolder.children(folder).stream()
          .filter(it -> Arrays.equals(it.toFile().list(), new String[0]))
          .forEach(it -> logsByFolder.put(it, List.of()));
    }
  }

  /** Finds the logs at any depth, since a copy may keep its path. Returns whether there are any. */
  private boolean search(Path folder, Set<Object> visited) throws IOException {
    boolean holdsLog = false;
    try {
      // A real path would lead astray below /proc/PID/root, where a container's files are.
      Object key = Files.readAttributes(folder, BasicFileAttributes.class).fileKey();
      if (key != null && !visited.add(key)) {
        return false; // A link leads back to it.
      }
      for (Path log : HistoryFolder.files(folder, HistoryFolder.LOG)) {
        holdsLog = true;
        add(folder, log);
      }
      for (Path child : HistoryFolder.children(folder)) {
        holdsLog |= search(child, visited);
      }
    } catch (AccessDeniedException e) {
      denied(folder);
    } catch (NoSuchFileException ignored) {
      // It has just been removed.
    }
    return holdsLog;
  }

  void add(Path folder, Path log) {
    logsByFolder.computeIfAbsent(folder, unused -> new ArrayList<>()).add(log);
    logs.merge(log.getFileName(), log, HistoryReader::longer);
  }

  private static Path longer(Path one, Path other) {
    return one.toFile().length() < other.toFile().length() ? other : one;
  }

  History history() throws IOException {
    for (Path log : logs.values()) {
      try (InputStream in = Files.newInputStream(log)) {
        replay(log, new String(in.readNBytes(MAX_LOG_BYTES), UTF_8).split("\n", -1));
      } catch (AccessDeniedException e) {
        denied(log.toAbsolutePath().resolve("..").normalize());
      } catch (NoSuchFileException ignored) {
        // A writer has just made room.
      }
    }
    logsByFolder.forEach(this::requireAgent);
    List<Journal> all = List.copyOf(journals.values());
    for (Journal journal : all) {
      sightings.addAll(journal.sightings());
      sightings.addAll(journal.gaps(all, now));
    }
    long idle = all.stream().filter(it -> !it.lastSeen.isBefore(since) && !sawAgent(it)).count();
    if (idle > 0) {
      notes.add("Of the runs of Weir that wrote it, " + idle + " saw no agent.");
    }
    return new History(
        Causes.join(sightings).stream().filter(it -> !it.lastSeen().isBefore(since)).toList(),
        recent(all.stream().flatMap(it -> it.lives.stream())),
        recent(all.stream().flatMap(it -> it.pulses.stream())),
        all.stream().filter(this::sawAgent).map(it -> it.host).distinct().toList(),
        notes);
  }

  /** Takes a log's lines, of which the last is empty unless its writer was cut off in it. */
  private void replay(Path log, String[] lines) throws IOException {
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
        journal = journals.computeIfAbsent(writerOf(log), unused -> new Journal(opened));
      }
      if (entry == null || journal == null) {
        damaged++;
      } else {
        journal.add(entry, log);
      }
    }
    Instant time = journal == null ? Files.getLastModifiedTime(log).toInstant() : journal.lastSeen;
    if (!lines[lines.length - 1].isEmpty() && !time.isBefore(since)) {
      notes.add("The last record of " + name + " is cut short, and was left out.");
    }
    if (damaged > 0) {
      sightings.add(
          Sighting.blind(
              log.toString(),
              "Of the records in %s, %s cannot be read.".formatted(name, damaged),
              "An incident may be missing. Copy the file again, or use a newer Weir.",
              time,
              Optional.of(time)));
    }
  }

  private static String writerOf(Path log) {
    String name = String.valueOf(log.getFileName());
    return name.substring(0, name.lastIndexOf('-'));
  }

  private void requireAgent(Path folder, List<Path> own) {
    if (own.stream()
        .map(it -> journals.get(writerOf(it)))
        .noneMatch(it -> it != null && sawAgent(it))) {
      blind(
          folder,
          "has seen no agent" + (since.equals(Instant.EPOCH) ? "." : " in that time."),
          "See that this is the folder of history.dir, and that an engine ran under Weir.");
    }
  }

  private void denied(Path folder) {
    blind(folder, "has files that this user may not read.", "Read it as the user that wrote it.");
  }

  private void blind(Path folder, String predicate, String advice) {
    String evidence = "The history in " + Text.printable(folder.toString()) + " " + predicate;
    sightings.add(Sighting.blind(folder.toString(), evidence, advice, now, Optional.of(now)));
  }

  private boolean sawAgent(Journal journal) {
    return Stream.concat(
            journal.lives.stream(), journal.pulses.stream().filter(it -> it.agents() > 0))
        .anyMatch(it -> !it.time().isBefore(since));
  }

  private <T extends Entry> List<T> recent(Stream<T> entries) {
    return entries.filter(it -> !it.time().isBefore(since)).sorted(comparing(Entry::time)).toList();
  }
}
