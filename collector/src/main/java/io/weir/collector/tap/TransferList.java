package io.weir.collector.tap;

import static java.util.concurrent.TimeUnit.MICROSECONDS;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toMap;

import io.weir.spi.Labels;
import io.weir.spi.ListedTransfer;
import io.weir.spi.TransferChooser;
import io.weir.spi.TransferChooser.Candidate;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/** Offers the records of one reading of a tap file for its agent's list of transfers. */
final class TransferList {
  private final long clock;
  private final Set<Long> serials = new HashSet<>();
  private final Labels agent;
  private final Map<Long, LinkEntry> entries;
  private final TappedLinks links;

  /** The clock must have been read after every record, so that none is ahead of it. */
  TransferList(long clock, Labels agent, Map<Long, LinkEntry> entries, TappedLinks links) {
    this.clock = clock;
    this.agent = agent;
    this.entries = entries;
    this.links = links;
  }

  /** Counts each open transfer in its link's gauges, and returns the list. */
  List<ListedTransfer> choose(List<TapRecord> open, List<TapRecord> done, List<TapRecord> failed) {
    Map<Labels, Long> lastDone =
        entries.values().stream().collect(toMap(LinkEntry::labels, LinkEntry::lastDone, Math::max));
    for (TapRecord transfer : open) {
      TappedLink link = links.of(transfer.key()).orElse(null);
      LinkEntry entry = entries.get(transfer.key());
      if (link != null) {
        link.addOpen(transfer, clock);
        // The clock of an end is rounded, so it can be a microsecond past the next post's.
        if (entry != null && transfer.posted() >= lastDone.getOrDefault(entry.labels(), 0L) - 1) {
          link.addStalled(transfer, clock);
        }
      }
    }
    var chooser = new TransferChooser();
    for (List<TapRecord> ofOneLink : open.stream().collect(groupingBy(TapRecord::key)).values()) {
      chooser.offerOpen(ofOneLink.stream().map(this::open));
    }
    // The file may hold a transfer both among the latest and among the slowest.
    chooser.offerEnded(ended(done.stream().distinct()), ended(failed.stream()));
    return chooser.choose();
  }

  private Candidate open(TapRecord transfer) {
    long age = Math.max(transfer.micros(), clock - transfer.posted());
    long wait =
        links
            .of(transfer.key())
            .filter(link -> !transfer.isLeaked())
            .map(link -> link.waitMicros(transfer.waitedMicros()))
            .orElse(0L);
    return new Candidate(
        MICROSECONDS.toNanos(wait),
        MICROSECONDS.toNanos(age),
        () -> transfer.describe(agent, linkOf(transfer), serials).open(age, wait).build());
  }

  /** A time in the future is from another boot. */
  private Stream<Candidate> ended(Stream<TapRecord> records) {
    return records
        .filter(it -> it.answered() <= clock)
        .map(
            it ->
                new Candidate(
                    MICROSECONDS.toNanos(it.micros()),
                    MICROSECONDS.toNanos(clock - it.answered()),
                    () -> it.describeEnded(agent, linkOf(it), serials)));
  }

  private Labels linkOf(TapRecord transfer) {
    LinkEntry entry = entries.get(transfer.key());
    return links
        .of(transfer.key())
        .map(TappedLink::labels)
        .orElse(entry == null ? LinkEntry.OTHER : entry.labels());
  }
}
