package io.weir.collector.ring;

import static io.weir.collector.kind.CollectorSettings.AGENT_LIMIT;
import static io.weir.collector.kind.CollectorSettings.GRACE;
import static java.util.concurrent.TimeUnit.MICROSECONDS;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.weir.collector.kind.CollectorContext;
import io.weir.collector.kind.FileKind;
import io.weir.collector.kind.Processes;
import io.weir.collector.ring.WatchedRing.Claim;
import io.weir.collector.ring.WatchedRing.Need;
import io.weir.collector.ring.WatchedRing.Rank;
import io.weir.core.Totals;
import io.weir.nixl.FileState;
import io.weir.nixl.Listing;
import io.weir.nixl.NixlFiles;
import io.weir.nixl.ring.RingReader;
import io.weir.spi.Snapshot;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Supplier;

/**
 * The rings of NIXL's {@code BUFFER} exporter. NIXL never deletes one, and none says whether its
 * agent lives, so a folder may hold thousands of leftovers. The newest rings are followed, and the
 * others are visited in rounds, to see whether they come to life.
 *
 * <p>The collector's monitor guards everything but {@link #pollDue}.
 */
public final class RingFileKind implements FileKind {
  // A round starts twice a second at most, and rounds open 5,000 files a second at most.
  private static final long ROUND_PAUSE = MILLISECONDS.toNanos(500);
  private static final long NANOS_PER_FILE = MICROSECONDS.toNanos(200);

  /** Rings leave half of the available descriptors, up to this many, for serving and scanning. */
  private static final int SPARE_DESCRIPTORS = 1024;

  /** How long a deleted ring may be idle and stay open, where descriptors are short. */
  private static final long SHORT_GRACE = SECONDS.toNanos(1);

  private static final String AT_LIMIT = "ring limit";
  private static final String FEW_DESCRIPTORS = "descriptor limit";
  private static final Comparator<Rank> NEWEST_FIRST =
      Comparator.comparing(Rank::claim)
          .thenComparing(Rank::need)
          .thenComparingLong(Rank::idleNanos);

  private final Map<Path, WatchedRing> files = new LinkedHashMap<>();
  private final ByteBuffer buffer = RingReader.newBuffer();
  private final ByteBuffer pollBuffer = RingReader.newBuffer();
  private final CollectorContext context;
  private final Supplier<Totals> totals;
  private final int limit;

  private Claim claimOfNewFile = Claim.NONE;
  private long lastRound;

  // Written by shareDescriptors; read by pollDue on the draining thread.
  private volatile List<WatchedRing> open = List.of();

  public RingFileKind(CollectorContext context) {
    this.context = context;
    this.totals = Totals.factory(context.settings());
    this.limit = context.settings().get(AGENT_LIMIT);
    this.lastRound = context.now();
  }

  @Override
  public void update(List<Listing> listings) {
    long now = context.now();
    Set<Path> listed = new HashSet<>();
    for (Listing listing : listings) {
      for (Path path : listing.files()) {
        listed.add(path);
        files.computeIfAbsent(
            path,
            unused -> new WatchedRing(path, listing.labels(), claimOfNewFile, context, totals));
      }
    }
    claimOfNewFile = Claim.LIVE;
    boolean cutShort = listings.stream().anyMatch(listing -> NixlFiles.isOver(listing.files()));
    files.forEach(
        (path, ring) -> {
          if (!listed.contains(path) && !(cutShort && ring.isFollowed())) {
            ring.deleted(buffer, now);
          } else if (ring.isFollowed() || ring.isInDoubt(now)) {
            ring.visit(buffer, now);
          }
        });
    choose(now);
  }

  @Override
  public void tick() {
    long now = context.now();
    if (now - lastRound >= Math.max(ROUND_PAUSE, files.size() * NANOS_PER_FILE)) {
      lastRound = now;
      files.values().stream().filter(it -> !it.isFollowed()).forEach(it -> it.visit(buffer, now));
      choose(now);
    }
  }

  /**
   * Follows the newest rings up to the limit. One that is pushed past it stays until its totals
   * have had time to be scraped, so a live ring neither waits for a leftover nor costs it its
   * totals.
   */
  private void choose(long now) {
    files.values().removeIf(ring -> ring.release(now));
    List<Rank> ranks =
        files.values().stream()
            .flatMap(ring -> ring.rank(now).stream())
            .sorted(NEWEST_FIRST)
            .toList();
    List<Rank> rest = ranks.subList(Math.min(limit, ranks.size()), ranks.size());
    rest.forEach(rank -> rank.ring().unfollow(now));
    ranks.stream().limit(limit).forEach(rank -> rank.ring().follow(now));
    if (rest.isEmpty()) {
      context.problems().resolved(AT_LIMIT);
    } else if (rest.stream().anyMatch(rank -> rank.need() == Need.READ)) {
      warnOfLimit();
    }
    shareDescriptors(ranks.stream().filter(rank -> rank.ring().isFollowed()).toList(), now);
  }

  /** Keeps open as many of the newest rings as the process can afford now, and drains the rest. */
  private void shareDescriptors(List<Rank> followed, long now) {
    long available = followed.isEmpty() ? 0 : Processes.freeDescriptors() + open.size();
    long room = available - Math.min(available / 2, SPARE_DESCRIPTORS);
    long linger = room < limit ? SHORT_GRACE : context.graceNanos();
    // The oldest go first, so that their descriptors are free before newer rings are opened.
    for (int i = followed.size() - 1; i >= 0; i--) {
      WatchedRing ring = followed.get(i).ring();
      ring.keepOpen(i < room && !(ring.isDeleted() && followed.get(i).idleNanos() >= linger));
      if (!ring.isOpen() && !ring.isDeleted()) {
        ring.visit(buffer, now);
      }
    }
    open = followed.stream().map(Rank::ring).filter(WatchedRing::isOpen).toList();
    if (followed.size() > room) {
      warnOfDescriptors();
    } else if (followed.size() <= room / 2) {
      context.problems().resolved(FEW_DESCRIPTORS);
    }
  }

  /** Polls the open rings that are due, and returns the nanoseconds until the next one is. */
  public long pollDue() {
    long now = context.now();
    long pause = WatchedRing.LONGEST_PAUSE;
    for (WatchedRing ring : open) {
      if (now - ring.due() >= 0) {
        ring.poll(pollBuffer, now);
      }
      pause = Math.min(pause, ring.due() - now);
    }
    return now + pause - context.now();
  }

  @Override
  public void appendTo(Snapshot.Builder snapshot, Consumer<FileState> states) {
    long now = context.now();
    // A tapped agent may have ended since the update, and its last events must be set aside too.
    open.forEach(ring -> ring.poll(buffer, now));
    for (WatchedRing ring : files.values()) {
      FileState state = ring.appendTo(snapshot, now);
      if (!ring.isDeleted()) {
        states.accept(state);
      }
    }
  }

  @Override
  public boolean isEmpty() {
    return files.values().stream().noneMatch(WatchedRing::showsAgent);
  }

  @Override
  public void close() {
    files.values().forEach(ring -> ring.keepOpen(false));
  }

  private void warnOfLimit() {
    String message =
        "Not every ring with events fits among the %s that can be followed. The rest wait, unread,"
                .formatted(limit)
            + " until others have been exported and idle for %s. Raise %s to follow more at once."
                .formatted(GRACE, AGENT_LIMIT);
    context.problems().warn(AT_LIMIT, message);
  }

  private void warnOfDescriptors() {
    String message =
        "Not every ring can stay open, so the idlest are read less often, and may overflow. Raise"
            + " the limit of %s open files (ulimit -n, or LimitNOFILE)."
                .formatted(Processes.descriptorLimit());
    context.problems().warn(FEW_DESCRIPTORS, message);
  }
}
