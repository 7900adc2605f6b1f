package io.weir.collector.tap;

import static java.util.stream.Collectors.counting;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toMap;

import io.weir.collector.tap.CallMarks.Call;
import io.weir.collector.tap.TapLayout.Header;
import io.weir.nixl.BadFileException;
import io.weir.spi.Agent;
import io.weir.spi.Agent.State;
import io.weir.spi.Figures;
import io.weir.spi.Labels;
import io.weir.spi.Link;
import io.weir.spi.ListedTransfer;
import io.weir.spi.Metrics;
import io.weir.spi.Snapshot;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Turns the readings of one tap file into an {@link Agent}. It keeps the last reading, and so can
 * outlive the file.
 */
final class TappedAgent {
  final TappedLinks links;
  final TappedProcess process;

  private final Labels labels;
  private final TapBuckets buckets;
  private final CallMarks marks;
  private final long start;

  // What the last reading found.
  private Figures totals = Figures.EMPTY;
  private Map<Long, LinkEntry> entries = Map.of();
  private List<ListedTransfer> transfers = List.of();
  private List<String> partsOff = List.of();
  private Map<Labels, Long> inCall = Map.of();

  TappedAgent(TapFile file, Labels labels, TappedLinks.Terms terms) throws BadFileException {
    this.labels = labels;
    this.buckets = new TapBuckets(file.head());
    this.links = new TappedLinks(terms);
    this.process = new TappedProcess(file);
    this.marks = new CallMarks(file.description());
    this.start = file.startEpochNanos();
  }

  /** Numbers namesakes, as Java agents do: their sum would fall when one of them left. */
  static Labels labels(TapFile file, Labels folder, Set<Labels> inUse) {
    Labels plain = labels(file, folder);
    for (int instance = file.instance(); ; instance++) {
      Labels labels =
          instance == 0 ? plain : plain.with(Labels.AGENT_INSTANCE, Integer.toString(instance));
      if (!inUse.contains(labels)) {
        return labels;
      }
    }
  }

  /** Returns the labels that a file names; they win over those of its folder. */
  private static Labels labels(TapFile file, Labels folder) {
    Labels labels = folder.with(Labels.AGENT_NAME, LinkEntry.label(file.identity().name()));
    String host = file.text(Header.HOST, Header.RANK);
    String rank = file.text(Header.RANK, Header.RANK_END);
    labels = host.isBlank() ? labels : labels.with(Labels.HOSTNAME, host);
    return rank.isBlank() ? labels : labels.with(Labels.LOCAL_RANK, rank);
  }

  Labels labels() {
    return labels;
  }

  /** Returns whether this is still the file that it was made from. */
  boolean isOf(TapFile file) {
    return start == file.startEpochNanos();
  }

  /** Takes a reading. If it throws, the last one stands. */
  void read(TapFile file, long now) throws IOException {
    // The records are read before the links, so that every record's link is among them.
    List<TapRecord> open = file.inFlight();
    List<TapRecord> failed = file.failed();
    List<TapRecord> done = file.doneAndSlowest();
    Map<Long, Long> abandoned =
        file.hasEnded() ? open.stream().collect(groupingBy(TapRecord::key, counting())) : Map.of();
    entries = LinkEntry.readAll(file, buckets, entries, abandoned);
    List<TapRecord> waiting = file.hasEnded() ? List.of() : open;

    long clock = file.clock();
    marks.look(file.channel(), now);
    List<Call> calls = file.hasEnded() ? List.of() : marks.longCalls(clock, now);
    Figures.Builder own = new TapTotals(file, buckets).figures();

    List<TapRecord> awaited = open.stream().filter(it -> !it.isLeaked()).toList();
    Set<Long> busy = new HashSet<>();
    awaited.stream().filter(it -> !file.hasEnded()).forEach(it -> busy.add(it.key()));
    calls.forEach(call -> busy.add(call.key()));
    links.update(entries.values(), busy, now);
    calls.forEach(call -> links.of(call.key()).ifPresent(link -> link.addCall(call)));
    inCall =
        calls.stream()
            .filter(call -> call.key() == 0)
            .collect(toMap(Call::operation, Call::micros, Math::max));
    transfers = new TransferList(clock, labels, entries, links).choose(waiting, done, failed);
    totals = own.add(Metrics.PEERS_FOLDED, links.folded()).build();
    partsOff = file.partsOff();
    process.read(file, awaited.size(), now);
  }

  /**
   * Looks at a living agent between readings, so that a call that hangs is timed from its start.
   */
  void watch(FileChannel file, long now) {
    process.seenAlive();
    try {
      marks.look(file, now);
    } catch (IOException ignored) {
      // The next reading reports the cause.
    }
  }

  /** Returns the figures that give an agent's state. */
  static Figures.Builder figures(State actual, long startEpochNanos) {
    Figures.Builder figures = Figures.builder(startEpochNanos);
    for (State state : State.values()) {
      figures.add(
          Metrics.AGENT_STATE, Labels.of(Labels.STATE, state.label()), state == actual ? 1 : 0);
    }
    return figures;
  }

  /** Returns the figures that are the agent's own, and not those of a link. */
  Figures totals() {
    return totals;
  }

  /**
   * Returns the last reading. Read every agent first, since one may take another's links' places.
   */
  Agent agent(long now) {
    State state = process.state();
    List<Link> shown = links.shown();
    Figures.Builder figures = figures(state, start).addAll(totals);
    process.addTo(figures, now);
    inCall.forEach((operation, micros) -> figures.add(Metrics.IN_CALL, operation, micros));
    figures.add(
        Metrics.PEERS, shown.stream().filter(it -> !it.peer().equals(Labels.OTHER)).count());
    partsOff.forEach(part -> figures.add(Metrics.TAP_PART_OFF, Labels.of(Labels.PART, part), 1));
    long oldest = Snapshot.now() - ListedTransfer.KEPT_FOR.toNanos();
    List<ListedTransfer> listed =
        transfers.stream()
            .filter(it -> state != State.ENDED || it.endEpochNanos() >= oldest)
            .toList();
    return new Agent(labels, figures.build(), shown, listed);
  }

  /** Makes the last reading final. */
  void end() {
    entries = Map.of();
    process.end();
    links.end();
  }

  /** Keeps only the totals of a reading that is out of date, so that it raises no alarm. */
  void forgetPresent() {
    transfers = List.of();
    partsOff = List.of();
    inCall = Map.of();
    links.forgetPresent();
  }
}
