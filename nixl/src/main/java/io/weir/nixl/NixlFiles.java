package io.weir.nixl;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;

import io.weir.jna.Flock;
import io.weir.spi.Problems;
import io.weir.spi.Text;
import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.DirectoryIteratorException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** How every reader lists, names and opens the files of a folder that others write. */
public final class NixlFiles {
  /** The most files of one kind that are taken from one folder. */
  public static final int LIMIT = 20_000;

  private NixlFiles() {}

  /** Returns the files of each kind, sorted: one more than {@link #LIMIT} where it is passed. */
  public static Map<FileSignature, List<Path>> list(Path folder) throws IOException {
    Map<FileSignature, List<Path>> kinds = new EnumMap<>(FileSignature.class);
    try (DirectoryStream<Path> entries = Files.newDirectoryStream(folder)) {
      for (Path file : entries) {
        FileSignature.of(String.valueOf(file.getFileName()))
            .map(kind -> kinds.computeIfAbsent(kind, unused -> new ArrayList<>()))
            .filter(files -> !isOver(files))
            .ifPresent(files -> files.add(file));
      }
    } catch (DirectoryIteratorException e) {
      throw Objects.requireNonNull(e.getCause());
    }
    kinds.values().forEach(files -> files.sort(null));
    return kinds;
  }

  public static List<Path> list(Path folder, FileSignature kind) throws IOException {
    return list(folder).getOrDefault(kind, List.of());
  }

  public static boolean isOver(List<Path> listing) {
    return listing.size() > LIMIT;
  }

  public static String tooMany(Path folder) {
    return "%s holds more than %s files, and only that many are read. NIXL never deletes a ring;"
            .formatted(show(folder), LIMIT)
        + " delete the files of agents that have ended.";
  }

  /** Refuses what must not be opened: a FIFO would block, and a link may lead anywhere. */
  public static BasicFileAttributes requireRegular(Path file) throws IOException {
    var attributes = Files.readAttributes(file, BasicFileAttributes.class, NOFOLLOW_LINKS);
    if (attributes.isSymbolicLink()) {
      throw new BadFileException("it is a symbolic link, and links are not followed");
    }
    if (attributes.isDirectory()) {
      throw new BadFileException("it is a folder, and folders are not searched");
    }
    if (!attributes.isRegularFile()) {
      throw new BadFileException("it is a FIFO, socket or device, not a regular file");
    }
    return attributes;
  }

  /** Reads {@code length} bytes to the start of a buffer; returns false if the file ends first. */
  public static boolean read(FileChannel channel, long position, ByteBuffer buffer, int length)
      throws IOException {
    buffer.clear().limit(length);
    while (buffer.hasRemaining()) {
      if (channel.read(buffer, position + buffer.position()) < 0) {
        return false;
      }
    }
    return true;
  }

  /** Writes all of a buffer whose position is 0. */
  public static void write(FileChannel channel, long position, ByteBuffer bytes)
      throws IOException {
    while (bytes.hasRemaining()) {
      channel.write(bytes, position + bytes.position());
    }
  }

  /** Closes a file, if there is one, on which no write is waiting. */
  public static void release(@Nullable Closeable file) {
    try {
      if (file != null) {
        file.close();
      }
    } catch (IOException ignored) {
      // Its descriptor is free all the same.
    }
  }

  /** Returns whether a writer holds the file's lock. As in NIXL, any failure to tell means yes. */
  public static boolean isLocked(Path file) {
    try {
      return Flock.isHeld(file);
    } catch (IOException e) {
      return true;
    }
  }

  /**
   * Returns a file's name as UTF-8 in any locale. With no LANG set {@code toString} garbles it, but
   * its URI keeps the bytes. A name that is not UTF-8 stays percent-encoded, and so stays distinct.
   */
  public static String name(Path file) {
    String name = decodedName(file);
    return name.contains("\ufffd") ? lastSegment(file.toUri().getRawPath()) : name;
  }

  /** Returns a file's name as a tap file or store would give it: with U+FFFD for bad bytes. */
  public static String decodedName(Path file) {
    return lastSegment(file.toUri().getPath());
  }

  private static String lastSegment(String path) {
    return path.substring(path.lastIndexOf('/') + 1);
  }

  /** Returns a path that is safe to log. */
  public static String show(Path path) {
    return Text.printable(path.toString());
  }

  /** Returns the sentence that says why something could not be done with a file. */
  public static String cannot(String verb, Path file, IOException cause) {
    return "Cannot " + verb + " " + show(file) + ": " + Problems.reason(cause) + ".";
  }

  /** Returns the line that says why a file is left out. */
  public static String skipped(Path file, IOException cause) {
    return "Skipped " + show(file) + ": " + Problems.reason(cause) + ".";
  }
}
