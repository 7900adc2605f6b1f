package io.weir.collector.tap;

import static java.util.Comparator.comparingLong;
import static java.util.stream.Collectors.toMap;

import io.weir.collector.tap.LinkEntry.Connection;
import io.weir.spi.Figures;
import io.weir.spi.Labels;
import io.weir.spi.Link;
import io.weir.spi.PeerLimit;
import io.weir.spi.Snapshot;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Turns the entries of one tap file into its agent's links. The collector's monitor guards it.
 *
 * <p>A link is given what its entries have gained since the last reading, and not their totals. It
 * then never falls, although entries come and go beneath it: the tap reuses an idle one, two may
 * have the same labels, and one counts under {@code other} for as long as it finds no place.
 */
final class TappedLinks {
  /**
   * What all agents' links have in common.
   *
   * @param historyEpochNanos an earlier collector may have exported the entries made before this
   */
  record Terms(PeerLimit limit, long graceNanos, long historyEpochNanos) {}

  /** An entry as it was last read, and the link that it counts in. An idle one may have none. */
  private record Followed(long key, Figures totals, @Nullable TappedLink link, boolean wasFolded) {}

  private static final Followed NEW = new Followed(0, Figures.EMPTY, null, false);

  private final Map<Labels, TappedLink> links = new LinkedHashMap<>();

  // By index. An entry that the tap was changing is missing from one reading, and stays here so
  // that it does not count again.
  private final Map<Integer, Followed> entries = new HashMap<>();
  private final Terms terms;
  private long folded;

  TappedLinks(Terms terms) {
    this.terms = terms;
  }

  /**
   * Takes a reading.
   *
   * @param busy the keys of the entries with a transfer or a call that is being waited for
   */
  void update(Collection<LinkEntry> read, Set<Long> busy, long now) {
    forgetPresent();
    // Those that have a place go first, so that none loses it for seeming idle. The oldest go next,
    // so that a link starts before all that it counts, and at the same time in every collector.
    Stream<LinkEntry> placed = read.stream().filter(it -> isShown(it.labels()));
    Stream<LinkEntry> others =
        read.stream()
            .filter(it -> !isShown(it.labels()))
            .sorted(comparingLong(LinkEntry::madeEpochNanos));
    for (LinkEntry entry : Stream.concat(placed, others).toList()) {
      entries.put(LinkEntry.indexOf(entry.key()), follow(entry, busy.contains(entry.key()), now));
    }
    // A connection is the peer's, whichever backend and direction its entries have.
    Map<String, Connection> connections =
        read.stream().collect(toMap(LinkEntry::peer, LinkEntry::connection, Connection::with));
    for (LinkEntry entry : read) {
      Connection connection = connections.getOrDefault(entry.peer(), Connection.UNKNOWN);
      of(entry.key()).ifPresent(link -> link.setConnection(connection));
    }
    Set<TappedLink> gone = new HashSet<>(links.values());
    entries.values().forEach(entry -> gone.remove(entry.link()));
    gone.removeIf(link -> link.isOther() || !link.hasBeenIdle(terms.graceNanos(), now));
    links.values().removeAll(gone);
    terms.limit().removeAll(gone);
  }

  private Followed follow(LinkEntry entry, boolean busy, long now) {
    Followed before = followed(entry.key());
    boolean isNew = before.totals().points().isEmpty();
    boolean active = busy || (isNew ? entry.hasCounts() : !entry.totals().equals(before.totals()));
    long start = isNew ? entry.madeEpochNanos() : Snapshot.now();
    if (!isShown(entry.labels()) && !takesPlace(entry, start, active, isNew, now)) {
      return active
          ? fold(entry, before, start, now)
          : new Followed(entry.key(), entry.totals(), before.link(), before.wasFolded());
    }
    TappedLink link = linkOf(entry.labels(), start);
    link.setTransports(entry.transports());
    if (!active && !isNew) {
      return new Followed(entry.key(), before.totals(), link, before.wasFolded());
    }
    link.add(entry.totals(), before.totals(), now);
    return new Followed(entry.key(), entry.totals(), link, before.wasFolded());
  }

  /** Only an active entry takes another's place, and one that has retired stays so while idle. */
  private boolean takesPlace(LinkEntry entry, long start, boolean active, boolean isNew, long now) {
    PeerLimit limit = terms.limit();
    boolean needsPlace = !entry.labels().equals(LinkEntry.OTHER);
    if (needsPlace ? (active ? limit.makeRoom(now) : isNew && !limit.isFull()) : active) {
      TappedLink link = linkOf(entry.labels(), start);
      link.show(now);
      if (needsPlace) {
        limit.add(link);
      }
      return true;
    }
    return false;
  }

  private Followed fold(LinkEntry entry, Followed before, long start, long now) {
    // An earlier collector may have folded other entries, so an old one's past would be a leap.
    boolean hasPast = start < terms.historyEpochNanos();
    Labels labels = entry.labels().with(Labels.PEER, Labels.OTHER);
    TappedLink other = linkOf(labels, hasPast ? Snapshot.now() : start);
    other.show(now);
    other.add(entry.totals(), hasPast ? entry.totals() : before.totals(), now);
    folded += before.wasFolded() ? 0 : 1;
    return new Followed(entry.key(), entry.totals(), other, /* wasFolded= */ true);
  }

  private Followed followed(long key) {
    Followed entry = entries.getOrDefault(LinkEntry.indexOf(key), NEW);
    return entry.key() == key ? entry : NEW;
  }

  private TappedLink linkOf(Labels labels, long startEpochNanos) {
    return links.computeIfAbsent(labels, unused -> new TappedLink(labels, startEpochNanos));
  }

  private boolean isShown(Labels labels) {
    TappedLink link = links.get(labels);
    return link != null && link.isShown();
  }

  /** Returns the exported link in which the entry of this key counts. */
  Optional<TappedLink> of(long key) {
    return Optional.ofNullable(followed(key).link()).filter(TappedLink::isShown);
  }

  List<Link> shown() {
    return links.values().stream().filter(TappedLink::isShown).map(TappedLink::link).toList();
  }

  /** Returns how many entries have counted under {@code other} for want of a place. */
  long folded() {
    return folded;
  }

  void forgetPresent() {
    links.values().forEach(TappedLink::forgetPresent);
  }

  /** Takes no more readings, and lets any active link have these places at once. */
  void end() {
    entries.clear();
    links.values().removeIf(link -> !link.isShown());
    links.values().forEach(link -> link.age(terms.graceNanos()));
  }

  /** Gives up every place. */
  void close() {
    terms.limit().removeAll(new HashSet<>(links.values()));
  }
}
