package io.weir.exporter.nixl;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static java.nio.file.StandardCopyOption.ATOMIC_MOVE;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;
import static java.util.Comparator.reverseOrder;

import io.weir.jna.Flock;
import io.weir.nixl.BadFileException;
import io.weir.nixl.FileFields;
import io.weir.nixl.FileSignature;
import io.weir.nixl.NixlFiles;
import io.weir.nixl.store.StoreLayout;
import io.weir.spi.EventType;
import io.weir.spi.Histogram;
import io.weir.spi.Labels;
import io.weir.spi.Metrics;
import io.weir.spi.SettingException;
import io.weir.spi.Snapshot;
import io.weir.spi.Text;
import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileAttribute;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Keeps one agent's totals in a {@code prometheus_mp} store, and holds the store's lock until it is
 * closed. One thread at a time may use it.
 *
 * <p>Each update is one positional write of the whole file, never a mapping, which could kill the
 * JVM if the file were truncated. It also repairs any damage. The kernel copies aligned words
 * whole, and that is all that a reader is promised.
 */
final class StoreWriter implements Closeable {
  private static final StoreLayout LAYOUT = StoreLayout.V1;
  private static final long PID = ProcessHandle.current().pid();
  private static final AtomicLong INSTANCES = new AtomicLong();

  /** Tells apart two processes that had the same pid. */
  private static final long MARKER = Snapshot.now();

  private final Path folder;
  private final Path path;
  private final ByteBuffer image = ByteBuffer.allocate(LAYOUT.fileBytes()).order(StoreLayout.ORDER);
  private @Nullable Flock lock;

  /**
   * Creates a store, and its folder if that is missing.
   *
   * @param agent the {@code agent_name}, {@code hostname} and {@code local_rank}, if there is one
   * @param first a snapshot of this agent alone
   * @param resumes whether it replaces a writer of this agent, whose store it then goes on with
   * @param warnings gets each label that does not fit
   * @throws SettingException if the histograms have more bounds than a store can hold
   */
  StoreWriter(Path folder, Labels agent, Snapshot first, boolean resumes, Consumer<String> warnings)
      throws IOException {
    long instance = INSTANCES.getAndIncrement();
    this.folder = folder;
    image
        .putLong(StoreLayout.MAGIC, FileSignature.STORE.magic())
        .putInt(StoreLayout.SCHEMA, LAYOUT.schema)
        .putInt(StoreLayout.SLOTS, LAYOUT.slots)
        .putLong(StoreLayout.PID, PID)
        .putLong(StoreLayout.INSTANCE, instance);
    StoreLayout.TEXTS.forEach(field -> put(field, agent, warnings));
    Path fresh = folder.resolve(FileSignature.STORE.fileName(PID + "." + MARKER + "." + instance));
    this.path = resumes ? takeOver().orElse(fresh) : fresh;
    try {
      write(first);
    } catch (IOException | RuntimeException e) {
      close();
      throw e;
    }
  }

  /** Locks the store that this agent has left. A second one would show its totals twice. */
  private Optional<Path> takeOver() {
    try {
      List<Path> stores = NixlFiles.list(folder, FileSignature.STORE);
      // The newest sorts last.
      for (Path store : stores.stream().sorted(reverseOrder()).toList()) {
        if (String.valueOf(store.getFileName()).contains("." + PID + ".")
            && NixlFiles.requireRegular(store).size() == image.capacity()) {
          ByteBuffer left = ByteBuffer.wrap(Files.readAllBytes(store)).order(StoreLayout.ORDER);
          lock = texts(left).equals(texts(image)) ? Flock.tryLock(store).orElse(null) : null;
          if (lock != null) {
            image.putLong(StoreLayout.INSTANCE, left.getLong(StoreLayout.INSTANCE));
            return Optional.of(store);
          }
        }
      }
    } catch (IOException ignored) {
      // A new store will do, and making it reports a fault of the folder.
    }
    return Optional.empty();
  }

  private static List<ByteBuffer> texts(ByteBuffer store) {
    return StoreLayout.TEXTS.stream().map(it -> store.slice(it.offset(), it.bytes())).toList();
  }

  Path path() {
    return path;
  }

  /** Stores the totals of a snapshot of this agent alone, and the heartbeat. */
  void write(Snapshot snapshot) throws IOException {
    for (EventType event : EventType.values()) {
      put(event, snapshot);
    }
    // On Linux, nanoTime is CLOCK_MONOTONIC.
    image.putLong(StoreLayout.HEARTBEAT, System.nanoTime());
    try {
      if (Files.exists(path)) {
        writeTo(path);
      } else {
        publish();
      }
    } catch (IOException e) {
      IOException cause =
          e instanceof FileAlreadyExistsException
              ? new BadFileException("a file is in the way")
              : e;
      String remedy = " Set multiproc.dir to a local folder that this process may write.";
      throw new IOException(NixlFiles.cannot("write a store in", folder, cause) + remedy, e);
    }
  }

  /** Gives up the lock. The file stays, and is served until it is stale. */
  @Override
  public void close() {
    NixlFiles.release(lock);
  }

  /** A store gets its name only once it is whole and locked; else a scrape would delete it. */
  private void publish() throws IOException {
    close();
    if (!Files.isDirectory(folder)) {
      Files.createDirectories(folder, mode("rwx------"));
    }
    Path staging = folder.resolve(path.getFileName() + ".staging");
    Files.createFile(staging, mode("rw-------"));
    try {
      lock = Flock.tryLock(staging).orElseThrow(() -> new IOException("the new file is locked"));
      writeTo(staging);
      Files.move(staging, path, ATOMIC_MOVE);
    } catch (IOException e) {
      close();
      Files.deleteIfExists(staging);
      throw e;
    }
  }

  private void writeTo(Path file) throws IOException {
    try (FileChannel channel = FileChannel.open(file, READ, WRITE, NOFOLLOW_LINKS)) {
      NixlFiles.write(channel, 0, image.clear());
    }
  }

  static FileAttribute<?> mode(String permissions) {
    return PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString(permissions));
  }

  private void put(StoreLayout.TextField field, Labels agent, Consumer<String> warnings) {
    String value = agent.get(field.label()).orElse("");
    String stored = RingName.cut(value.replace('\0', '\ufffd'), field.bytes() - 1);
    if (!stored.equals(value)) {
      warnings.accept(
          "A store holds %s as %s, because it has room for %s bytes and no NUL. Choose another."
              .formatted(field.label(), Text.quote(stored), field.bytes() - 1));
    }
    image.put(field.offset(), stored.getBytes(UTF_8));
  }

  private void put(EventType event, Snapshot snapshot) {
    int id = event.id();
    image.putLong(LAYOUT.counter(id), snapshot.sum(Metrics.counterOf(event), event.labels()));
    image.putLong(LAYOUT.gauge(id), Metrics.gaugeOf(event).map(snapshot::sum).orElse(0L));
    Metrics.histogramOf(event)
        .ifPresent(times -> snapshot.points(times).forEach(point -> put(id, point.histogram())));
  }

  private void put(int id, Histogram histogram) {
    int bounds = histogram.buckets() - 1;
    if (bounds > FileFields.MAX_BOUNDS) {
      throw new SettingException(
          "histogram.buckets.us has %s bounds, and a prometheus_mp store holds %s. List fewer."
              .formatted(bounds, FileFields.MAX_BOUNDS));
    }
    image.putLong(StoreLayout.BOUND_COUNT, bounds);
    for (int i = 0; i < bounds; i++) {
      image.putDouble(StoreLayout.BOUNDS + i * Double.BYTES, histogram.bound(i));
    }
    for (int i = 0; i <= bounds; i++) {
      image.putLong(LAYOUT.bucket(id, i), histogram.count(i));
    }
    image.putLong(LAYOUT.sum(id), histogram.sum());
  }
}
