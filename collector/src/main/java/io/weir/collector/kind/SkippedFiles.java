package io.weir.collector.kind;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static java.util.concurrent.TimeUnit.MINUTES;

import io.weir.nixl.NixlFiles;
import io.weir.spi.Problems;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.Set;

/**
 * The files that cannot be read. Each is reported once, and however many there are, they make one
 * line a minute at most. The collector's monitor guards it.
 */
public final class SkippedFiles {
  private static final long PAUSE = MINUTES.toNanos(1);

  private final Set<Path> files = new HashSet<>();
  private String firstUnreported = "";
  private int unreported;
  private long nextLine;

  SkippedFiles(long now) {
    nextLine = now;
  }

  public void add(Path file, IOException cause) {
    if (files.add(file) && unreported++ == 0) {
      firstUnreported = NixlFiles.skipped(file, cause);
    }
  }

  /** Notes that a file can be read. */
  public void remove(Path file) {
    files.remove(file);
  }

  public void forgetDeleted() {
    files.removeIf(file -> Files.notExists(file, NOFOLLOW_LINKS));
  }

  /** Names the first file that was added since the last line, and counts the others. */
  public void report(Problems problems, long now) {
    if (files.isEmpty()) {
      problems.resolved(this);
      unreported = 0;
    } else if (unreported > 0 && now - nextLine >= 0) {
      String more = " Skipped " + (unreported - 1) + " more; weir inspect lists them all.";
      problems.resolved(this);
      problems.warn(this, firstUnreported + (unreported > 1 ? more : ""));
      unreported = 0;
      nextLine = now + PAUSE;
    }
  }
}
