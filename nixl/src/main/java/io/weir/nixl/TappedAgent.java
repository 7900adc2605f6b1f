package io.weir.nixl;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.weir.nixl.TapLayout.Header;
import io.weir.spi.EventType;
import io.weir.spi.Labels;
import io.weir.spi.Metrics;
import io.weir.spi.Snapshot;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Turns the readings of one tap file into its agent's series and list of transfers. */
final class TappedAgent {
  /** The parts that the tap can turn off, by their bit. */
  private static final List<String> PARTS =
      List.of("transfer_sizes", "strided_sizes", "registered_sizes", "ids");

  private final Labels labels;
  private final Set<EventType> enabled;
  private final TapBuckets buckets;
  private final TappedPeers peers;
  private final long start;
  private long foldedByTap;

  TappedAgent(TapFile file, Labels labels, Set<EventType> enabled, PeerPlaces places)
      throws BadFileException {
    this.labels = labels;
    this.enabled = enabled;
    this.buckets = new TapBuckets(file.head());
    this.peers = new TappedPeers(labels, places);
    this.start = file.startEpochNanos();
  }

  static String name(TapFile file) {
    return file.text(Header.AGENT, Header.HOST);
  }

  /** Returns the labels that a file names; they win over those of its folder. */
  static Labels labels(TapFile file, Labels folder) {
    Labels labels = folder.with(Labels.AGENT_NAME, TapLink.label(name(file)));
    String host = file.text(Header.HOST, Header.RANK);
    String rank = file.text(Header.RANK, Header.RANK_END);
    labels = host.isBlank() ? labels : labels.with(Labels.HOSTNAME, host);
    return rank.isBlank() ? labels : labels.with(Labels.LOCAL_RANK, rank);
  }

  /** Returns the parts that the tap has turned off. */
  static List<String> partsOff(TapFile file) {
    long bits = file.head().getLong(Header.PARTS_OFF);
    return PARTS.stream().filter(part -> (bits >>> PARTS.indexOf(part) & 1) != 0).toList();
  }

  Labels labels() {
    return labels;
  }

  /** Returns whether this is still the file that it was made from. */
  boolean isOf(TapFile file) throws BadFileException {
    return start == file.startEpochNanos() && buckets.isSameAs(new TapBuckets(file.head()));
  }

  /**
   * Reads the file, and adds everything but {@linkplain #appendPeersTo the peers}. If it throws, it
   * has added nothing.
   */
  void read(TapFile file, Snapshot.Builder snapshot, long now) throws IOException {
    // Before the links, so that every record's link is among them.
    List<TapRecord> open = file.inFlight();
    List<TapRecord> failed = file.failed();
    List<TapRecord> done = new ArrayList<>(file.done());
    done.addAll(file.slowest());
    Map<Long, TapLink> links = TapLink.readAll(file);

    Set<Long> busy = new HashSet<>();
    for (TapRecord transfer : open) {
      TapLink link = links.get(transfer.key());
      if (link != null && file.hasEnded()) {
        link.totals().abandon();
      } else if (!file.isLeaked(transfer)) {
        busy.add(transfer.key());
      }
    }
    Map<Long, TappedPeer> series = peers.update(links.values(), busy, now);
    foldedByTap = file.word(Header.FOLDED);

    appendOwn(file, snapshot);
    var list = new TransferList(file, labels, links, series);
    list.open(file.hasEnded() ? List.of() : open).forEach(snapshot::add);
    list.done(done).forEach(snapshot::add);
    list.failed(failed).forEach(snapshot::add);
  }

  private void appendOwn(TapFile file, Snapshot.Builder snapshot) {
    var totals = new TapTotals(file, buckets);
    totals.appendTo(snapshot, labels, start, enabled);
    long pid = file.word(Header.PID);
    String title = TapLink.label(file.text(Header.TITLE, Header.BOUNDS));
    Labels info = labels.with(Labels.PID, Long.toString(pid)).with(Labels.TITLE, title);
    long lastCall = NANOSECONDS.toSeconds(file.epochNanos(file.word(Header.LAST_CALL)));
    snapshot
        .add(Metrics.XFER_SIZE_HISTOGRAM, labels, start, totals.sizes(enabled))
        .add(Metrics.AGENT_INFO, info, start, 1)
        .add(Metrics.TRANSFERS_UNWATCHED, labels, start, file.word(Header.UNLISTED))
        .add(Metrics.COLLECTOR_LAST_ACTIVITY, labels, start, lastCall);
    boolean stopped =
        Processes.isOwnNamespace(file.word(Header.NAMESPACE)) && Processes.isStopped(pid);
    String actual = file.hasEnded() ? "ended" : stopped ? "stopped" : "running";
    for (String state : List.of("running", "stopped", "ended")) {
      Labels which = labels.with(Labels.STATE, state);
      snapshot.add(Metrics.AGENT_STATE, which, start, state.equals(actual) ? 1 : 0);
    }
    for (String part : partsOff(file)) {
      snapshot.add(Metrics.TAP_PART_OFF, labels.with(Labels.PART, part), start, 1);
    }
  }

  /** Adds the peers. It waits until every agent is read, since one may take another's places. */
  void appendPeersTo(Snapshot.Builder snapshot) {
    peers.appendTo(snapshot, buckets, enabled, start, foldedByTap);
  }

  void close() {
    peers.close();
  }
}
