package io.weir.collector.tap;

import io.weir.collector.kind.CollectorContext;
import io.weir.nixl.FileState;
import io.weir.nixl.NixlFiles;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collection;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/**
 * The tap files that have had their last reading. Each is kept for the grace, for an inspector or
 * the next collector, unless room is short. The collector's monitor guards it.
 */
final class SpentFiles {
  /** What the file of a living agent takes, at most. */
  private static final int FILE_BYTES = 1900 << 10;

  /** This many files take 256 MiB, which is enough even where room is no object. */
  private static final int LIMIT = (256 << 20) / FILE_BYTES;

  /** The ranks of one engine, which start together. */
  private static final int RANKS = 8;

  // The files, oldest first, each with the time of its last reading.
  private final Map<Path, Long> kept = new LinkedHashMap<>();
  private final Set<Path> overdue = new HashSet<>();
  private final Set<Path> undeletable = new HashSet<>();
  private final CollectorContext context;
  private int mostAtOnce;
  private boolean swept;

  SpentFiles(CollectorContext context) {
    this.context = context;
  }

  /** Adds a file whose agent had already ended this long before the collector met it. */
  void add(Path file, long endedNanos) {
    kept.put(file, context.now());
    if (endedNanos >= context.graceNanos()) {
      overdue.add(file);
    }
  }

  /**
   * Collectors that each last less than the grace would otherwise hand a file on for ever. One that
   * has never swept has failed to start, and may have exported nothing.
   */
  void deleteOverdue() {
    if (swept) {
      List.copyOf(overdue).forEach(this::delete);
    }
  }

  boolean has(Path file) {
    return kept.containsKey(file) || undeletable.contains(file);
  }

  /** A listing may be cut short, and a file that was forgotten too soon would count again. */
  void forgetDeleted(Set<Path> listed) {
    for (Collection<Path> files : List.of(kept.keySet(), overdue, undeletable)) {
      files.removeIf(file -> !listed.contains(file) && Files.notExists(file));
    }
  }

  /** Deletes the files that are due, oldest first. There are this many tap files besides. */
  void sweep(int others) {
    swept = true;
    mostAtOnce = Math.max(mostAtOnce, others);
    for (var file : List.copyOf(kept.entrySet())) {
      if (context.now() - file.getValue() >= context.graceNanos()
          || kept.size() > LIMIT
          || isRoomShort(file.getKey(), others)) {
        delete(file.getKey());
      }
    }
  }

  /**
   * Returns whether the tap's files would pass the quarter of the file system that the tap keeps
   * to, once as many agents as ever ran together had started anew. So that the engine has room too,
   * they must also fit in half of what is free, beside the files of a whole new engine.
   */
  private boolean isRoomShort(Path spent, int others) {
    long restarted = (long) kept.size() + Math.max(mostAtOnce, kept.size());
    long withEngine = (long) others + kept.size() + Math.max(RANKS, kept.size());
    File file = spent.toFile();
    // A file system with no set size reports no room at all.
    return file.getTotalSpace() > 0
        && (restarted * FILE_BYTES > file.getTotalSpace() / 4
            || withEngine * FILE_BYTES > file.getUsableSpace() / 2);
  }

  private void delete(Path file) {
    kept.remove(file);
    overdue.remove(file);
    try {
      Files.deleteIfExists(file);
    } catch (IOException e) {
      undeletable.add(file);
      String remedy =
          " The files of ended agents pile up, at up to 2 MB each."
              + " Let the collector write to their folder.";
      context.problems().warn("undeletable tap file", NixlFiles.cannot("delete", file, e) + remedy);
    }
  }

  Stream<FileState> states() {
    return Stream.concat(
        kept.keySet().stream().map(file -> FileState.EXPORTED),
        undeletable.stream().map(file -> FileState.STALE));
  }
}
