package io.weir.exporter.history;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.WRITE;
import static java.util.Comparator.comparingLong;

import io.weir.spi.Problems;
import io.weir.spi.Snapshot;
import io.weir.spi.Text;
import io.weir.wire.SnapshotJson;
import io.weir.wire.history.HistoryFolder;
import java.io.BufferedWriter;
import java.io.ByteArrayOutputStream;
import java.io.File;
import java.io.IOException;
import java.io.OutputStreamWriter;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileAttribute;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import java.util.zip.GZIPOutputStream;

/**
 * One writer's files in a history's folder. No other writer has their names, so any number can
 * share a folder without a lock, also over NFS. Each removes the oldest files, whoever wrote them.
 */
final class HistoryFiles {
  /** A log that has grown by this much is followed by another. */
  private static final int LOG_BYTES = 256 << 10;

  // With the logs that are still growing, these two stay below 64 MiB.
  private static final long ALL_LOGS_BYTES = 16 << 20;
  private static final long ALL_SNAPSHOTS_BYTES = 40 << 20;

  /** What the smallest file takes of a disk. */
  private static final int BLOCK_BYTES = 4096;

  private record Kept(File file, long modified, long bytes) {}

  private final Path folder;
  private final String writer;
  private int files;
  private Path log;
  private long logBytes;
  private long prefaceBytes;

  HistoryFiles(Path folder, Instant start, long random) {
    this.folder = folder;
    String time = start.truncatedTo(ChronoUnit.SECONDS).toString().replaceAll("[-:]", "");
    this.writer = "%s-%08x".formatted(time, random);
    this.log = next(".jsonl");
  }

  private Path next(String ending) {
    return folder.resolve(String.format(Locale.ROOT, "%s-%09d%s", writer, files++, ending));
  }

  /**
   * Appends whole lines. If it throws, the next call writes over what it has left.
   *
   * @param preface the lines that begin a log, when the last one is full or has been removed
   */
  void append(Supplier<String> preface, String lines, boolean durable) throws IOException {
    if (logBytes - prefaceBytes >= LOG_BYTES || log.toFile().length() < logBytes) {
      log = next(".jsonl");
      logBytes = 0;
    }
    try {
      if (logBytes == 0) {
        byte[] first = preface.get().getBytes(UTF_8);
        makeRoom(HistoryFolder.LOG, ALL_LOGS_BYTES);
        write(log, 0, first, /* durable= */ false);
        logBytes = first.length;
        prefaceBytes = first.length;
      }
      if (!lines.isEmpty()) {
        byte[] bytes = lines.getBytes(UTF_8);
        write(log, logBytes, bytes, durable);
        logBytes += bytes.length;
      }
    } catch (IOException e) {
      // The message names no file, so that the host knows it again and logs it once.
      throw new IOException(
          "Cannot write the history in %s: %s. Make room there, or set history.dir to another folder."
              .formatted(Text.quote(folder.toString()), Problems.reason(e)),
          e);
    }
  }

  /**
   * Keeps a snapshot and returns its file's name, or an empty text if there is no room for it. The
   * log says more in less room, and its failure is the one to report.
   */
  String keep(Snapshot snapshot) {
    var bytes = new ByteArrayOutputStream();
    try {
      try (var out =
          new BufferedWriter(new OutputStreamWriter(new GZIPOutputStream(bytes), UTF_8))) {
        SnapshotJson.write(snapshot, out);
      }
      if (bytes.size() > ALL_SNAPSHOTS_BYTES) {
        return "";
      }
      makeRoom(HistoryFolder.SNAPSHOT, ALL_SNAPSHOTS_BYTES - bytes.size());
      Path file = next(".json.gz");
      write(file, 0, bytes.toByteArray(), /* durable= */ true);
      return String.valueOf(file.getFileName());
    } catch (IOException e) {
      return "";
    }
  }

  private void makeRoom(Pattern kind, long mostBytes) throws IOException {
    if (!Files.exists(folder)) {
      Files.createDirectories(folder, only("rwx------"));
    }
    List<Kept> newestFirst =
        HistoryFolder.files(folder, kind).stream()
            .map(Path::toFile)
            .map(
                it ->
                    new Kept(it, it.lastModified(), (it.length() / BLOCK_BYTES + 1) * BLOCK_BYTES))
            .sorted(comparingLong(Kept::modified).thenComparing(Kept::file).reversed())
            .toList();
    long bytes = 0;
    for (Kept kept : newestFirst) {
      bytes += kept.bytes();
      if (bytes > mostBytes) {
        Files.deleteIfExists(kept.file().toPath());
      }
    }
  }

  /** Writes all of the bytes from a position on, or else takes back those that it has written. */
  private void write(Path file, long position, byte[] bytes, boolean durable) throws IOException {
    try (var out =
        FileChannel.open(file, Set.of(CREATE, WRITE, NOFOLLOW_LINKS), only("rw-------"))) {
      try {
        out.position(position);
        for (var rest = ByteBuffer.wrap(bytes); rest.hasRemaining(); ) {
          out.write(rest);
        }
        if (durable) {
          out.force(false);
        }
      } catch (IOException e) {
        out.truncate(position);
        if (position == 0) {
          Files.delete(file);
        }
        throw e;
      }
    }
  }

  private FileAttribute<?>[] only(String permissions) {
    return folder.getFileSystem().supportedFileAttributeViews().contains("posix")
        ? new FileAttribute<?>[] {
          PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString(permissions))
        }
        : new FileAttribute<?>[0];
  }
}
