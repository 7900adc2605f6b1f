package io.weir.collector;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.weir.jna.Flock;
import io.weir.nixl.BadFileException;
import io.weir.nixl.FileSignature;
import io.weir.nixl.Listing;
import io.weir.nixl.NixlFiles;
import io.weir.spi.Labels;
import io.weir.spi.Problems;
import java.io.IOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.AccessMode;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.NotDirectoryException;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.nio.file.attribute.FileTime;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * One folder, which need not exist yet, and its files by kind. The collector's monitor guards it.
 *
 * <p>It is listed when its modification time moves, which costs one system call to learn, needs no
 * inotify instance, and works on any file system.
 */
final class WatchedFolder {
  private static final long LOCK_RETRY_PAUSE = MILLISECONDS.toNanos(20);

  private final Path path;
  private final Labels labels;
  private final Problems problems;

  private Map<FileSignature, List<Path>> files = Map.of();
  private @Nullable Object inode;
  private @Nullable Flock lock;
  private @Nullable FileTime modified;
  private boolean settled;

  WatchedFolder(Path path, Labels labels, Problems problems) {
    this.path = path;
    this.labels = labels;
    this.problems = problems;
  }

  /**
   * Returns the labels of the agents in each distinct folder. Among several folders they include
   * the folder, since two may hold the same name.
   */
  static Map<Path, Labels> label(List<Path> folders, Labels common) {
    Map<Path, Path> distinct = new LinkedHashMap<>();
    folders.forEach(folder -> distinct.putIfAbsent(identity(folder), folder));
    Map<Path, Labels> labels = new LinkedHashMap<>();
    for (Path folder : distinct.values()) {
      String name = folder.toAbsolutePath().normalize().toString();
      labels.put(folder, distinct.size() == 1 ? common : common.with(Labels.FOLDER, name));
    }
    return labels;
  }

  /** Returns the same path for every spelling of a folder. */
  static Path identity(Path folder) {
    try {
      return folder.toRealPath();
    } catch (IOException notYet) {
      return folder.toAbsolutePath().normalize();
    }
  }

  /** Takes the folder for this collector if it exists, so that a refusal comes at the start. */
  void claim() throws IOException {
    try {
      attributes(/* patient= */ true);
      path.getFileSystem().provider().checkAccess(path, AccessMode.READ, AccessMode.EXECUTE);
    } catch (NoSuchFileException notYet) {
      close();
    } catch (IOException e) {
      throw new IOException(NixlFiles.cannot("collect from", path, e), e);
    }
  }

  /**
   * Brings the listing up to date, and returns whether it may have changed.
   *
   * @param always whether to list it even if it seems unchanged
   */
  boolean scan(boolean always) {
    try {
      FileTime time = attributes(/* patient= */ false).lastModifiedTime();
      if (!always && settled && time.equals(modified)) {
        return false;
      }
      // A file made within the same tick of the file system's clock leaves the time as it is.
      settled = time.equals(modified);
      modified = time;
      files = NixlFiles.list(path);
      if (files.values().stream().anyMatch(NixlFiles::isOver)) {
        problems.warn(path, NixlFiles.tooMany(path));
      } else {
        problems.resolved(path);
      }
      return true;
    } catch (NoSuchFileException notYet) {
      close();
      problems.resolved(path);
    } catch (IOException e) {
      problems.warn(path, NixlFiles.cannot("collect from", path, e));
    }
    settled = false;
    // A folder that is still ours has not lost its files just because it cannot be listed.
    if (inode != null || files.isEmpty()) {
      return false;
    }
    files = Map.of();
    return true;
  }

  Listing listing(FileSignature kind) {
    return new Listing(path, labels, files.getOrDefault(kind, List.of()));
  }

  /** Returns the folder's attributes, having locked it if it is new or was made anew. */
  private BasicFileAttributes attributes(boolean patient) throws IOException {
    var attributes = Files.readAttributes(path, BasicFileAttributes.class);
    if (!attributes.isDirectory()) {
      throw new NotDirectoryException(path.toString());
    }
    Object current = Objects.requireNonNullElse(attributes.fileKey(), path);
    if (!current.equals(inode)) {
      close();
      lock(patient);
      inode = current;
    }
    return attributes;
  }

  /** Locks the folder itself, which leaves no file behind and ends with the process. */
  private void lock(boolean patient) throws IOException {
    try {
      lock = Flock.tryLock(path).orElse(null);
      if (lock == null && patient) {
        // An inspector holds it for an instant, to learn whether a collector does.
        LockSupport.parkNanos(LOCK_RETRY_PAUSE);
        lock = Flock.tryLock(path).orElse(null);
      }
    } catch (NoSuchFileException | AccessDeniedException e) {
      throw e;
    } catch (IOException e) {
      String remedy = " Make sure that no other collector reads it.";
      problems.warn(List.of("lock", path), NixlFiles.cannot("lock", path, e) + remedy);
      return;
    }
    if (lock == null) {
      throw new BadFileException(
          "another collector has it. A ring has one reader, and two would each get a part of its"
              + " events. Stop the other one, or use weir inspect");
    }
  }

  /** Releases the lock. */
  void close() {
    NixlFiles.release(lock);
    lock = null;
    inode = null;
  }
}
