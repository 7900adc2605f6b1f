package io.weir.collector.ring;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.weir.collector.kind.CollectorContext;
import io.weir.core.Totals;
import io.weir.nixl.BadFileException;
import io.weir.nixl.FileState;
import io.weir.nixl.NixlFiles;
import io.weir.nixl.ring.RingConsumer;
import io.weir.nixl.ring.RingLayout;
import io.weir.nixl.ring.RingReader;
import io.weir.spi.Agent;
import io.weir.spi.Figures;
import io.weir.spi.Labels;
import io.weir.spi.Metrics;
import io.weir.spi.Snapshot;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * One name in a watched folder, which may be a ring. While it is <em>followed</em> it has totals,
 * and its events are consumed; otherwise only its header is read. The draining thread shares it
 * with the thread that scans or takes a snapshot, so they wait for each other for one ring at most.
 */
final class WatchedRing {
  /** The pause between two polls of a ring that fills quickly. */
  static final long SHORTEST_PAUSE = 1_500_000;

  /** The pause between two polls of any other ring: 96 ms. */
  static final long LONGEST_PAUSE = SHORTEST_PAUSE << 6;

  /** How long a file may be malformed before that is reported: it may be still being created. */
  private static final long PATIENCE = SECONDS.toNanos(1);

  /** A ring this large holds a quarter of a second of NIXL's top rate, and outlasts any pause. */
  private static final int RECOMMENDED_CAPACITY = 1 << 18;

  private static final String READ_ONLY =
      "it is a ring that cannot be written, and consuming one moves its read index. Run the"
          + " collector as the engine's user, with the folder mounted read-write; weir inspect"
          + " needs only read access";

  private static final double BUSY_FILL = 1.0 / 8;
  private static final long UNSEEN = -1;

  /** What speaks for following a ring, strongest first. */
  enum Claim {
    /** It came after the collector did, has been seen to record, or belongs to a tapped agent. */
    LIVE,
    /** It had events when the collector came, and may be a leftover. */
    BACKLOG,
    NONE
  }

  /** Among rings of one claim, which needs a place most. */
  enum Need {
    /** It has totals that may be yet to be scraped. */
    KEEP,
    /** It waits to be read. */
    READ,
    NONE
  }

  /** How a ring stood at one moment, for sorting while the draining thread changes it. */
  record Rank(WatchedRing ring, Claim claim, Need need, long idleNanos) {}

  private final Path path;
  private final String name;
  private final Labels folderLabels;
  private final Supplier<Totals> totals;
  private final CollectorContext context;

  // What is known of the file and its agent.
  private Claim claim;
  private long lastActive;
  private @Nullable Object inode;
  private long writeIndex = UNSEEN;
  private boolean deleted;
  private @Nullable FileState trouble = FileState.SKIPPED;
  private long troubleSince;

  // These are in use only while the ring is followed.
  private @Nullable RingConsumer consumer;
  private @Nullable RingReader reader;
  private boolean staysOpen;
  private boolean served;
  private boolean agedOut;
  private long lastEventEpochSeconds;
  private long pause = SHORTEST_PAUSE;

  // Written by poll; the draining thread reads it without the lock, to pass a ring that is not due.
  private volatile long due;

  WatchedRing(
      Path path,
      Labels folderLabels,
      Claim claim,
      CollectorContext context,
      Supplier<Totals> totals) {
    this.path = path;
    this.name = NixlFiles.decodedName(path);
    this.folderLabels = folderLabels;
    this.claim = claim;
    this.totals = totals;
    this.context = context;
    this.troubleSince = context.now();
    this.due = troubleSince;
  }

  /** Checks the file, and drains it if it is followed. The caller holds the collector's monitor. */
  synchronized void visit(ByteBuffer buffer, long now) {
    try {
      BasicFileAttributes file = NixlFiles.requireRegular(path);
      deleted = false;
      if (inode == null) {
        lastActive = now - Math.max(0, Snapshot.now() - file.lastModifiedTime().to(NANOSECONDS));
      } else if (!inode.equals(file.fileKey())) {
        // Another file has taken the name, so this is the last chance to read the old one.
        poll(buffer, now);
        close();
        sawLife(now);
      }
      inode = Objects.requireNonNullElse(file.fileKey(), path);
      // Were a tapped agent's events left in its ring, they would count once its tap file had gone.
      claim = context.tapped().has(name) ? Claim.LIVE : claim;
      if (consumer == null) {
        peek(now);
      } else {
        reader = reader != null && reader.isOpen() ? reader : RingReader.openToConsume(path);
        reader.forgetLength();
        drain(consumer, reader, buffer, now);
      }
      if (consumer == null && !Files.isWritable(path)) {
        failed(FileState.READ_ONLY, new BadFileException(READ_ONLY), now);
      } else {
        trouble = null;
        context.skipped().remove(path);
      }
    } catch (NoSuchFileException e) {
      deleted(buffer, now);
    } catch (IOException e) {
      failed(FileState.SKIPPED, e, now);
    }
    keepOpen(staysOpen);
  }

  /** A ring's modification time need not move as it is written, so only its index shows life. */
  private void peek(long now) throws IOException {
    try (RingReader ring = RingReader.openToRead(path)) {
      boolean hasEvents = ring.unread(ring.refresh()) > 0;
      if (hasEvents && writeIndex != UNSEEN && writeIndex != ring.writeIndex()) {
        sawLife(now);
      } else if (hasEvents && claim == Claim.NONE) {
        claim = Claim.BACKLOG;
      }
      writeIndex = ring.writeIndex();
    }
  }

  private void failed(FileState state, IOException cause, long now) {
    troubleSince = trouble == null ? now : troubleSince;
    trouble = state;
    if (!isInDoubt(now)) {
      context.skipped().add(path, cause);
    }
  }

  /** Returns whether the file has not been read yet, or may be a ring that is being created. */
  synchronized boolean isInDoubt(long now) {
    return trouble != null && now - troubleSince < PATIENCE;
  }

  private void sawLife(long now) {
    claim = Claim.LIVE;
    lastActive = now;
  }

  /** Takes what is left in a file that has lost its name. It stays open, as its agent may live. */
  synchronized void deleted(ByteBuffer buffer, long now) {
    poll(buffer, now);
    if (!deleted) {
      deleted = true;
      lastActive = now;
    }
  }

  synchronized boolean isDeleted() {
    return deleted;
  }

  /** Returns nothing for a file that neither is followed nor can be. */
  synchronized Optional<Rank> rank(long now) {
    Need need = hasCounts() && !isSettled(now, context.graceNanos()) ? Need.KEEP : Need.NONE;
    need = !isFollowed() && claim != Claim.NONE ? Need.READ : need;
    return isFollowed() || (trouble == null && !deleted)
        ? Optional.of(new Rank(this, claim, need, now - lastActive))
        : Optional.empty();
  }

  /** Gives the ring totals if it has none. Its next visit begins to fill them. */
  synchronized void follow(long now) {
    if (consumer == null) {
      consumer = fromZero();
      // A ring that was used and drained before the collector came is probably a leftover.
      agedOut = claim == Claim.NONE && writeIndex != 0;
      lastActive = now;
    }
  }

  private RingConsumer fromZero() {
    return new RingConsumer(totals.get(), this::warnOfFull);
  }

  synchronized boolean isFollowed() {
    return consumer != null;
  }

  /** Stops following the ring, unless its totals may be yet to be scraped. */
  synchronized void unfollow(long now) {
    if (isFollowed() && (!hasCounts() || isSettled(now, context.graceNanos()))) {
      close();
      consumer = null;
      claim = Claim.NONE;
    }
  }

  /** Lets go of a deleted ring and returns true, once its agent has had the grace to show life. */
  synchronized boolean release(long now) {
    if (deleted && isSettled(now, context.graceNanos())) {
      unfollow(now);
    }
    return deleted && !isFollowed();
  }

  private boolean hasCounts() {
    return consumer != null && consumer.changes() > 0;
  }

  /** Returns whether it has been idle for this long, and any totals have been in a snapshot. */
  private boolean isSettled(long now, long nanos) {
    return now - lastActive >= nanos && (served || !hasCounts());
  }

  /** Says whether the ring may hold a descriptor between visits. Only then is it polled. */
  synchronized void keepOpen(boolean open) {
    staysOpen = open;
    if (!open) {
      close();
    }
  }

  /** An interrupt can close the file at any time, and the next visit then opens it again. */
  synchronized boolean isOpen() {
    return reader != null && reader.isOpen();
  }

  long due() {
    return due;
  }

  /** Drains the ring if it is open, and sets when that is due again. */
  synchronized void poll(ByteBuffer buffer, long now) {
    double fill = 0;
    try {
      if (consumer != null && reader != null) {
        fill = drain(consumer, reader, buffer, now);
      }
    } catch (IOException e) {
      // Often a restart is under way. A visit meets the same failure and reports it, if it lasts.
    }
    pause = fill >= BUSY_FILL ? SHORTEST_PAUSE : Math.min(2 * pause, LONGEST_PAUSE);
    // The time is a multiple of the pause, so that all idle rings are polled on one wake-up.
    due = now - Math.floorMod(now, pause) + pause;
  }

  private double drain(RingConsumer into, RingReader ring, ByteBuffer buffer, long now)
      throws IOException {
    long before = into.changes();
    try {
      return into.drain(ring, buffer);
    } finally {
      if (into.changes() != before) {
        // A backlog that has not grown since it was first seen is no sign of life.
        claim = ring.writeIndex() == writeIndex && claim == Claim.BACKLOG ? claim : Claim.LIVE;
        lastActive = now;
        lastEventEpochSeconds = MILLISECONDS.toSeconds(System.currentTimeMillis());
        served = false;
        agedOut = false;
        warnIfDeleted();
      }
      writeIndex = ring.writeIndex();
    }
  }

  /** Adds a followed ring's agent, unless it has aged out or is tapped, and returns its state. */
  synchronized FileState appendTo(Snapshot.Builder snapshot, long now) {
    if (consumer == null) {
      FileState sound = claim == Claim.NONE ? FileState.IDLE : FileState.WAITING;
      return Objects.requireNonNullElse(trouble, sound);
    }
    boolean idle = isSettled(now, context.idleNanos());
    claim = idle ? Claim.NONE : claim;
    if (!agedOut && (idle || context.tapped().has(name))) {
      // Its series come back from zero, because an exporter of deltas forgets a series that leaves,
      // and would send the old total a second time.
      consumer = fromZero();
      agedOut = true;
    }
    if (agedOut) {
      return Objects.requireNonNullElse(trouble, FileState.IDLE);
    }
    Labels labels = folderLabels.with(Labels.AGENT_NAME, NixlFiles.name(path));
    Figures.Builder figures = consumer.figures();
    if (hasCounts()) {
      figures.add(Metrics.COLLECTOR_LAST_ACTIVITY, lastEventEpochSeconds);
    }
    snapshot.add(new Agent(labels, figures.build()));
    served = true;
    return Objects.requireNonNullElse(trouble, FileState.EXPORTED);
  }

  /** Returns whether it is a ring that is followed, or would be if it could be written. */
  synchronized boolean showsAgent() {
    return isFollowed() || trouble == FileState.READ_ONLY;
  }

  private void close() {
    NixlFiles.release(reader);
    reader = null;
  }

  private void warnIfDeleted() {
    if (deleted) {
      String message =
          "The ring %s was deleted, but its agent still records. Its events are lost once the"
                  .formatted(NixlFiles.show(path))
              + " collector restarts or takes it for ended. Delete only the rings of ended agents.";
      context.problems().warn("deleted ring", message);
    }
  }

  /** Warns once for each capacity, since a pod's agents share their settings. */
  private void warnOfFull(int capacity) {
    long advised = Math.min(Math.max(RECOMMENDED_CAPACITY, 4L * capacity), RingLayout.MAX_CAPACITY);
    if (!context.tapped().has(name)) {
      String message =
          "The ring %s was full at %s slots, so its agent has probably discarded events. Give the"
                  .formatted(NixlFiles.show(path), capacity)
              + " engine NIXL_TELEMETRY_BUFFER_SIZE=%s and NIXL_TELEMETRY_RUN_INTERVAL=10, and"
                  .formatted(advised)
              + " start the collector before it.";
      context.problems().warn("full at " + capacity, message);
    }
  }
}
