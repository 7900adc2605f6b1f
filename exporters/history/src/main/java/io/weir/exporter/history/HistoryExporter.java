package io.weir.exporter.history;

import static java.util.stream.Collectors.joining;

import io.weir.spi.Exporter;
import io.weir.spi.ExporterContext;
import io.weir.spi.Finding;
import io.weir.spi.FindingChange;
import io.weir.spi.Labels;
import io.weir.spi.Snapshot;
import io.weir.wire.history.Entry;
import io.weir.wire.history.Entry.Ended;
import io.weir.wire.history.Entry.Opened;
import io.weir.wire.history.EntryJson;
import io.weir.wire.history.HistoryFolder;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ThreadLocalRandom;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Turns snapshots and the changes of findings into a history's entries. What the disk refuses waits
 * in memory, and each export tries again.
 */
final class HistoryExporter implements Exporter {
  private static final int MOST_UNWRITTEN_CHARS = 1 << 20;
  private static final Duration PULSE = Duration.ofMinutes(1);

  /** Findings that begin within this time share a snapshot. */
  private static final Duration TOGETHER = Duration.ofSeconds(1);

  private record Moment(Instant time, Snapshot snapshot, Snapshot withoutIds, String file) {}

  private final ExporterContext context;
  private final Path folder;
  private final InstantSource clock;
  private final long random = ThreadLocalRandom.current().nextLong(1L << 32);
  private final AgentLives lives;
  private final Map<List<Object>, StandingFinding> standing = new LinkedHashMap<>();
  private final StringBuilder unwritten = new StringBuilder();

  private HistoryFiles files;
  private @Nullable Moment moment;
  private Instant lastPulse = Instant.EPOCH;

  // What stood before the unwritten entries. It begins the next log, which can then be read alone.
  private List<Entry> preface;

  HistoryExporter(ExporterContext context, Path folder, InstantSource clock) throws IOException {
    this.context = context;
    this.folder = folder;
    this.clock = clock;
    lives = new AgentLives(clock.instant(), this::add);
    files = new HistoryFiles(folder, clock.instant(), random);
    preface = whatStands();
    add(lives.pulse(clock.instant(), /* last= */ false)); // The watch begins here.
    write(/* durable= */ false);
    context.report(HistoryFolder.WRITER, random);
  }

  @Override
  public Optional<URI> endpoint() {
    return Optional.of(folder.toUri());
  }

  @Override
  public Duration interval(Duration configured) {
    return Duration.ofSeconds(10);
  }

  @Override
  public boolean wantsFindings() {
    return true;
  }

  @Override
  public void finding(FindingChange change) {
    Finding finding = change.finding();
    Instant time = Instant.EPOCH.plusNanos(change.epochNanos());
    if (change.began()) {
      begin(finding, time);
    } else if (standing.remove(key(finding)) != null) {
      add(new Ended(time, finding.kind(), finding.culprit()));
    }
    try {
      write(/* durable= */ true);
    } catch (IOException ignored) {
      // The change is kept, so the host must not offer it again. The next export reports this.
    }
  }

  @Override
  public void export(Snapshot snapshot) throws IOException {
    Instant now = clock.instant();
    lives.follow(snapshot, now);
    // A plugin that replaces another is not told of the findings that had begun before it.
    snapshot.findings().forEach(finding -> begin(finding, now));
    standing.values().forEach(it -> it.newlyHurt(snapshot, now).ifPresent(this::add));
    moment = null;
    if (!isWithin(PULSE, lastPulse, now)) {
      add(lives.pulse(now, /* last= */ false));
      lastPulse = now;
    }
    write(/* durable= */ false);
  }

  @Override
  public void close() throws IOException {
    if (context.agentName().isPresent()) {
      lives.endAll("closed", clock.instant()); // A Java agent is the host itself.
    }
    add(lives.pulse(clock.instant(), /* last= */ true));
    write(/* durable= */ true);
  }

  private void begin(Finding finding, Instant time) {
    if (standing.containsKey(key(finding))) {
      return;
    }
    Moment now = moment;
    if (now == null || !isWithin(TOGETHER, now.time(), clock.instant())) {
      Snapshot snapshot = context.source().snapshot();
      lives.follow(snapshot, clock.instant());
      now =
          new Moment(
              clock.instant(), snapshot, snapshot.withoutTransferIds(), files.keep(snapshot));
      moment = now;
    }
    Optional<Finding> withoutIds =
        now.withoutIds().findings().stream().filter(it -> key(it).equals(key(finding))).findAny();
    var begun = new StandingFinding(finding, withoutIds, time, now.snapshot(), now.file());
    standing.put(key(finding), begun);
    add(begun.began);
    begun.newlyHurt(now.snapshot(), time).ifPresent(this::add);
  }

  private static List<Object> key(Finding finding) {
    return List.of(finding.kind(), finding.culprit());
  }

  /** The clock may have been set back. */
  private static boolean isWithin(Duration limit, Instant then, Instant now) {
    return Duration.between(then, now).abs().compareTo(limit) < 0;
  }

  private void add(Entry entry) {
    unwritten.append(EntryJson.line(entry));
  }

  private List<Entry> whatStands() {
    String host = context.labels().get(Labels.HOSTNAME).orElse("");
    return Stream.<Entry>concat(
            Stream.of(new Opened(clock.instant(), Entry.VERSION, host)),
            standing.values().stream().map(it -> it.began))
        .toList();
  }

  private void write(boolean durable) throws IOException {
    try {
      files.append(
          () -> preface.stream().map(EntryJson::line).collect(joining()),
          unwritten.toString(),
          durable);
    } catch (IOException e) {
      if (unwritten.length() > MOST_UNWRITTEN_CHARS) {
        // It goes on as a new writer, so that a reader finds the gap.
        context.skipped(unwritten.chars().filter(it -> it == '\n').count());
        files = new HistoryFiles(folder, clock.instant(), random);
        forgetUnwritten();
      }
      throw e;
    }
    forgetUnwritten();
  }

  private void forgetUnwritten() {
    unwritten.setLength(0);
    preface = whatStands();
  }
}
