package io.weir.exporter.nixl;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import io.weir.jna.Flock;
import io.weir.nixl.BadFileException;
import io.weir.nixl.NixlFiles;
import io.weir.nixl.ring.RingLayout;
import java.io.Closeable;
import java.io.IOException;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The writer's side of one {@linkplain RingLayout ring}.
 *
 * <p>It uses positional I/O where NIXL uses a mapping. Touching a mapping whose file was truncated,
 * or whose disk is full, can kill the JVM, and Java 17 cannot unmap. The kernel copies into the
 * very pages that a reader maps, on this thread, so fences order those copies as they would our own
 * stores. An index is always one aligned word, which the kernel copies whole.
 */
final class RingFile implements Closeable {
  /** What a look at the file found. */
  enum Condition {
    INTACT,
    /** Deleted, truncated or overwritten. */
    DAMAGED,
    /** A writer that takes no lock, as NIXL's, has started a ring under this name. */
    TAKEN
  }

  static final RingLayout LAYOUT = RingLayout.V4;

  private final Path path;
  private final int capacity;
  private final @Nullable Flock lock;
  private final @Nullable Object identity;
  private final ByteBuffer header =
      ByteBuffer.allocate(RingLayout.HEADER_BYTES).order(RingLayout.ORDER);

  private FileChannel channel;
  private long writeIndex;
  private long readIndex;

  private RingFile(Path path, int capacity, @Nullable Flock lock, @Nullable Object identity)
      throws IOException {
    this.path = path;
    this.capacity = capacity;
    this.lock = lock;
    this.identity = identity;
    this.channel = FileChannel.open(path, READ, WRITE, NOFOLLOW_LINKS);
  }

  /**
   * Starts an empty ring, in place of any ring that an earlier run left there.
   *
   * @param resume whether to go on with that ring instead, if it is sound and of this size
   * @return empty if another of our writers has the file
   */
  static Optional<RingFile> claim(Path path, int capacity, boolean resume) throws IOException {
    try {
      Files.createFile(path);
    } catch (FileAlreadyExistsException earlierRun) {
      // What it is gets checked below.
    }
    Object identity = NixlFiles.requireRegular(path).fileKey();
    Flock lock = null;
    try {
      lock = Flock.tryLock(path).orElse(null);
      if (lock == null) {
        return Optional.empty();
      }
    } catch (IOException noLocksHere) {
      // NIXL takes none either. A namesake is then noticed later, as TAKEN.
    }
    RingFile file = null;
    try {
      file = new RingFile(path, capacity, lock, identity);
      return file.start(resume);
    } catch (IOException e) {
      NixlFiles.release(file == null ? lock : file);
      throw e;
    }
  }

  private Optional<RingFile> start(boolean resume) throws IOException {
    long size = channel.size();
    if (size > 0 && !readHeader()) {
      throw new BadFileException("a file of that name exists and is not a ring");
    }
    if (size > 0 && size != LAYOUT.fileBytes(capacity)) {
      // Were it resized in place, a reader that has it mapped would crash or misread.
      Files.delete(path);
      close();
      return claim(path, capacity, resume);
    }
    if (resume && size > 0) {
      writeIndex = header.getLong(RingLayout.WRITE_INDEX);
      if (writeIndex >= 0 && writeIndex < capacity && inspect() == Condition.INTACT) {
        return Optional.of(this);
      }
      writeIndex = 0;
    }
    try {
      clear(/* isNew= */ size == 0);
    } catch (IOException e) {
      // Half a ring would keep the last of a disk, or of the /dev/shm that the engine needs.
      Files.deleteIfExists(path);
      throw e;
    }
    return Optional.of(this);
  }

  private void clear(boolean isNew) throws IOException {
    // A reader waits while the version is 0, or if it is NIXL's, deletes the file; so an old ring
    // never goes back to 0.
    writeHeader(isNew ? 0 : LAYOUT.version());
    // This reserves the disk space, and leaves no old event for a stale read index to find.
    var zeros = ByteBuffer.allocate(Math.min(capacity * LAYOUT.slotBytes, 1 << 16));
    for (long at = LAYOUT.slotOffset(0); at < LAYOUT.fileBytes(capacity); at += zeros.capacity()) {
      NixlFiles.write(channel, at, zeros.clear());
    }
    if (isNew) {
      writeHeader(LAYOUT.version());
    }
  }

  private void writeHeader(int version) throws IOException {
    header
        .clear()
        .putLong(RingLayout.WRITE_INDEX, 0)
        .putLong(RingLayout.READ_INDEX, 0)
        .putInt(RingLayout.VERSION, version)
        .putInt(RingLayout.VERSION_AGAIN, version)
        .putLong(RingLayout.CAPACITY, capacity)
        .putLong(RingLayout.MASK, capacity - 1L);
    NixlFiles.write(channel, 0, header);
  }

  /** Returns whether the file starts like a ring of any version and size. */
  private boolean readHeader() throws IOException {
    if (!NixlFiles.read(channel, 0, header, RingLayout.HEADER_BYTES)) {
      return false;
    }
    // Pairs with the reader's release of the read index: a slot is read before we reuse it.
    VarHandle.acquireFence();
    long slots = header.getLong(RingLayout.CAPACITY);
    return slots > 0 && header.getLong(RingLayout.MASK) == slots - 1;
  }

  /** Checks that this is still our ring, and learns how far the reader has come. */
  Condition inspect() throws IOException {
    BasicFileAttributes attributes;
    try {
      attributes = Files.readAttributes(path, BasicFileAttributes.class, NOFOLLOW_LINKS);
    } catch (NoSuchFileException deleted) {
      return Condition.DAMAGED;
    }
    if (!Objects.equals(identity, attributes.fileKey())) {
      return Condition.TAKEN;
    }
    if (!channel.isOpen()) {
      // An interrupt closed it. The lock has a descriptor of its own.
      channel = FileChannel.open(path, READ, WRITE, NOFOLLOW_LINKS);
    }
    if (!readHeader()) {
      return Condition.DAMAGED;
    }
    if (header.getLong(RingLayout.WRITE_INDEX) != writeIndex
        || header.getLong(RingLayout.CAPACITY) != capacity) {
      return Condition.TAKEN;
    }
    readIndex = header.getLong(RingLayout.READ_INDEX);
    boolean sound =
        attributes.size() == LAYOUT.fileBytes(capacity)
            && header.getInt(RingLayout.VERSION) == LAYOUT.version()
            && readIndex >= 0
            && readIndex < capacity;
    return sound ? Condition.INTACT : Condition.DAMAGED;
  }

  /** Returns how many slots are free, as of the last {@link #inspect}. */
  int room() {
    return (int) (readIndex - writeIndex - 1) & (capacity - 1);
  }

  /** Shows the reader all of these slots at once. They must fit in the {@link #room}. */
  void publish(ByteBuffer slots) throws IOException {
    int bytes = slots.remaining();
    int beforeWrap = (int) Math.min(bytes, (capacity - writeIndex) * LAYOUT.slotBytes);
    NixlFiles.write(channel, LAYOUT.slotOffset(writeIndex), slots.slice(0, beforeWrap));
    NixlFiles.write(channel, LAYOUT.slotOffset(0), slots.slice(beforeWrap, bytes - beforeWrap));
    // Pairs with the reader's acquire of the write index: the slots are visible before it.
    VarHandle.releaseFence();
    long next = (writeIndex + bytes / LAYOUT.slotBytes) & (capacity - 1);
    NixlFiles.write(channel, RingLayout.WRITE_INDEX, header.clear().putLong(next).flip());
    writeIndex = next;
  }

  /** Keeps the file, so that its last events can still be read. */
  @Override
  public void close() throws IOException {
    try (lock) {
      channel.close();
    }
  }
}
