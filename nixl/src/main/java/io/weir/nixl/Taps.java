package io.weir.nixl;

import static java.util.Comparator.comparingLong;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.weir.core.CoreSettings;
import io.weir.nixl.Inspection.Kind;
import io.weir.nixl.TapLayout.Header;
import io.weir.spi.EventType;
import io.weir.spi.Labels;
import io.weir.spi.Snapshot;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The tap's files, which are opened for each snapshot and never written. One is exported for as
 * long as its agent lives, and is deleted once its final totals have been exported for the grace.
 */
final class Taps implements FileKind {
  /** With its list of transfers, a tapped agent takes as much memory as this many others. */
  private static final int WEIGHT = 8;

  /** The tap reuses a link that has been idle for a minute, so each is read sooner than that. */
  private static final long READING_PAUSE = SECONDS.toNanos(20);

  private static final String AT_LIMIT = "tap limit";

  /** One file. Until its header has been read it has no identity, and is skipped. */
  private static final class Entry {
    final Path path;
    final Labels folderLabels;
    FileState state = FileState.SKIPPED;
    TappedNames.@Nullable Agent identity;
    @Nullable TappedAgent agent;
    long startEpochNanos;
    boolean ended;
    long finishedAt;

    Entry(Path path, Labels folderLabels) {
      this.path = path;
      this.folderLabels = folderLabels;
    }

    boolean isFinished() {
      return identity != null && identity.finished();
    }
  }

  private final Map<Path, Entry> files = new LinkedHashMap<>();
  private final Set<Labels> labelsInUse = new HashSet<>();
  private final List<TappedNames.Agent> inspected = new ArrayList<>();
  private final Shared shared;
  private final Set<EventType> enabled;
  private final PeerPlaces places;
  private final int limit;
  private final long graceNanos;
  private long lastReading;

  Taps(Shared shared) {
    this.shared = shared;
    this.enabled = CoreSettings.enabledEvents(shared.settings());
    this.places = new PeerPlaces(shared, shared.settings().get(NixlSettings.PEER_LIMIT));
    this.limit = (shared.settings().get(NixlSettings.AGENT_LIMIT) + WEIGHT - 1) / WEIGHT;
    this.graceNanos = shared.nanos(NixlSettings.GRACE);
    this.lastReading = shared.now();
  }

  @Override
  public boolean takes(String name) {
    return TapLayout.isFileName(name);
  }

  @Override
  public void inspect(Path path, Labels common, Inspector.Visitor visitor) throws IOException {
    try (TapFile file = TapFile.open(path)) {
      TappedAgent agent = newAgent(file, common, new PeerPlaces(shared, Integer.MAX_VALUE));
      Snapshot.Builder snapshot = Snapshot.builder();
      agent.read(file, snapshot, shared.now());
      agent.appendPeersTo(snapshot);
      replay(file, visitor.events(agent.labels()));
      inspected.add(identity(file));
      shared.tapped().set(inspected);
      Kind kind = file.hasEnded() ? Kind.ENDED_TAP : Kind.LIVE_TAP;
      visitor.found(Inspection.of(path, kind, TapLayout.VERSION, agent.labels(), snapshot.build()));
    }
  }

  /** Hands over the latest transfers that ended, as the events that NIXL would have for them. */
  private static void replay(TapFile file, EventHandler events) throws IOException {
    Map<TapRecord, Boolean> failed = new LinkedHashMap<>();
    file.done().forEach(transfer -> failed.put(transfer, false));
    file.failed().forEach(transfer -> failed.put(transfer, true));
    for (TapRecord it :
        failed.keySet().stream().sorted(comparingLong(TapRecord::answered)).toList()) {
      if (failed.getOrDefault(it, false)) {
        events.event(it.status().event().id(), 1);
      } else {
        events.event(EventType.XFER_POST_TIME.id(), it.postMicros());
        events.event(EventType.XFER_TIME.id(), it.micros());
        events.event(it.direction().bytes().id(), it.size());
        events.event(it.direction().requests().id(), 1);
      }
    }
  }

  private static TappedNames.Agent identity(TapFile file) {
    return new TappedNames.Agent(
        TappedAgent.name(file), file.word(Header.PID), /* finished= */ false);
  }

  /** Numbers namesakes, as Java agents do: their sum would fall when one of them left. */
  private TappedAgent newAgent(TapFile file, Labels folder, PeerPlaces peers) throws IOException {
    Labels wanted = TappedAgent.labels(file, folder);
    Labels labels = wanted;
    for (int instance = 1; labelsInUse.contains(labels); instance++) {
      labels = wanted.with(Labels.AGENT_INSTANCE, Integer.toString(instance));
    }
    var agent = new TappedAgent(file, labels, enabled, peers);
    labelsInUse.add(labels);
    return agent;
  }

  @Override
  public void update(List<Listing> listings) {
    Map<Path, Labels> listed = new LinkedHashMap<>();
    listings.forEach(it -> it.files().forEach(path -> listed.put(path, it.labels())));
    for (Entry entry : List.copyOf(files.values())) {
      if (!listed.containsKey(entry.path) && (entry.agent == null || Files.notExists(entry.path))) {
        deleted(entry);
      }
    }
    listed.forEach((path, labels) -> files.computeIfAbsent(path, it -> new Entry(it, labels)));
    files.values().stream().filter(entry -> entry.identity == null).forEach(this::identify);
    admit();
    publishNames();
  }

  private void deleted(Entry entry) {
    if (entry.agent != null && !entry.ended) {
      String message =
          "The tap file %s was deleted before its agent was seen to end, so that agent is no longer"
                  .formatted(NixlFiles.show(entry.path))
              + " counted. Leave tap files to the collector, which deletes those of ended agents.";
      shared.warnings().warn("deleted tap file", message);
    }
    forget(entry);
  }

  private void forget(Entry entry) {
    release(entry);
    files.remove(entry.path);
    shared.warnings().cleared(entry.path);
  }

  private void release(Entry entry) {
    if (entry.agent != null) {
      entry.agent.close();
      labelsInUse.remove(entry.agent.labels());
    }
    entry.agent = null;
  }

  private void identify(Entry entry) {
    try (TapFile file = TapFile.open(entry.path)) {
      entry.identity = identity(file);
      entry.startEpochNanos = file.startEpochNanos();
      entry.ended = file.hasEnded();
      entry.state = FileState.WAITING;
    } catch (IOException e) {
      skip(entry, e);
    }
  }

  /** Gives out places, oldest first. A quarter of them are kept from agents that have ended. */
  private void admit() {
    List<Entry> waiting =
        files.values().stream()
            .filter(entry -> entry.state == FileState.WAITING)
            .sorted(comparingLong(entry -> entry.startEpochNanos))
            .toList();
    for (Entry entry : waiting) {
      if (labelsInUse.size() < (entry.ended ? limit - limit / 4 : limit)) {
        try (TapFile file = TapFile.open(entry.path)) {
          entry.agent = newAgent(file, entry.folderLabels, places);
          entry.state = FileState.EXPORTED;
        } catch (IOException e) {
          skip(entry, e);
        }
      }
    }
    if (waiting.stream().noneMatch(entry -> entry.state == FileState.WAITING)) {
      shared.warnings().resolved(AT_LIMIT);
    } else {
      String message =
          "Not every tap file fits among the %s that can be exported, so the rest wait. Raise %s,"
                  .formatted(limit, NixlSettings.AGENT_LIMIT)
              + " of which that is an eighth, and the heap with it.";
      shared.warnings().warn(AT_LIMIT, message);
    }
  }

  /** An agent that has been read keeps its place and its totals, since the cause may pass. */
  private void skip(Entry entry, IOException cause) {
    entry.state = FileState.SKIPPED;
    if (entry.agent == null) {
      entry.identity = null;
    }
    if (!(cause instanceof NoSuchFileException)) {
      shared.warnings().skipped(entry.path, cause);
    }
  }

  private void publishNames() {
    shared
        .tapped()
        .set(
            files.values().stream()
                .filter(entry -> entry.state != FileState.STALE)
                .flatMap(entry -> Stream.ofNullable(entry.identity))
                .toList());
  }

  @Override
  public void tick() {
    long now = shared.now();
    for (Entry entry : List.copyOf(files.values())) {
      if (entry.agent != null && entry.isFinished() && now - entry.finishedAt >= graceNanos) {
        remove(entry);
        publishNames();
      }
    }
    if (now - lastReading >= READING_PAUSE) {
      readAll(Snapshot.builder());
    }
  }

  private void remove(Entry entry) {
    try {
      Files.deleteIfExists(entry.path);
      forget(entry);
    } catch (IOException e) {
      release(entry);
      entry.state = FileState.STALE;
      String message =
          "Cannot delete %s, whose agent has ended: %s. Such files pile up, at 2.7 MB each."
                  .formatted(NixlFiles.show(entry.path), NixlFiles.reason(e))
              + " Let the collector write to their folder.";
      shared.warnings().warn("undeletable tap file", message);
    }
  }

  /** Returns the files that could be read. */
  private List<Entry> readAll(Snapshot.Builder snapshot) {
    lastReading = shared.now();
    List<Entry> read = new ArrayList<>();
    for (Entry entry : files.values()) {
      if (entry.agent != null) {
        try (TapFile file = TapFile.open(entry.path)) {
          read(entry, entry.agent, file, snapshot);
          read.add(entry);
        } catch (IOException e) {
          skip(entry, e);
        }
      }
    }
    places.endReading();
    return read;
  }

  private void read(Entry entry, TappedAgent agent, TapFile file, Snapshot.Builder snapshot)
      throws IOException {
    if (!agent.isOf(file)) {
      release(entry);
      throw new BadFileException("it was overwritten");
    }
    agent.read(file, snapshot, lastReading);
    entry.ended = file.hasEnded();
    entry.state = FileState.EXPORTED;
    shared.warnings().cleared(entry.path);
    List<String> off = TappedAgent.partsOff(file);
    if (!off.isEmpty()) {
      String message =
          "The tap in %s does not know this NIXL's layouts, so it leaves out %s. Transfers, times"
                  .formatted(NixlFiles.show(entry.path), String.join(" and ", off))
              + " and failures still count. The tap knows NIXL 1.0 to 1.5.2.";
      shared.warnings().warn(off, message);
    }
  }

  @Override
  public void appendTo(Snapshot.Builder snapshot, Consumer<FileState> states) {
    for (Entry entry : readAll(snapshot)) {
      Objects.requireNonNull(entry.agent).appendPeersTo(snapshot);
      if (entry.identity != null && entry.ended && !entry.isFinished()) {
        // The next update publishes this, by when the agent's last events have left its ring.
        entry.identity = entry.identity.finish();
        entry.finishedAt = lastReading;
      }
    }
    files.values().forEach(entry -> states.accept(entry.state));
  }

  @Override
  public boolean isEmpty() {
    return files.isEmpty();
  }
}
