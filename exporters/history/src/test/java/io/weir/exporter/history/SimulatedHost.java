package io.weir.exporter.history;

import io.weir.spi.Agent;
import io.weir.spi.Cause;
import io.weir.spi.Direction;
import io.weir.spi.Figures;
import io.weir.spi.Finding;
import io.weir.spi.Finding.Kind;
import io.weir.spi.FindingChange;
import io.weir.spi.Labels;
import io.weir.spi.Link;
import io.weir.spi.ListedTransfer;
import io.weir.spi.Metrics;
import io.weir.spi.Snapshot;
import io.weir.testkit.FakeContext;
import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;

/** A collector with one agent and a real exporter, whose time and findings a test sets. */
final class SimulatedHost {
  static final Instant START = Instant.parse("2026-03-01T03:00:00Z");

  final FakeContext context;
  final List<Link> links = new ArrayList<>();
  final List<ListedTransfer> transfers = new ArrayList<>();
  Instant now;
  boolean hasAgent = true;
  HistoryExporter exporter;

  private final Path folder;
  private final Labels agent;
  private final List<Finding> standing = new ArrayList<>();
  private Figures ending = Figures.EMPTY;
  private long serial;

  SimulatedHost(Path folder, String host, String agentName, String... peers) throws IOException {
    this.folder = folder;
    now = START;
    agent = Labels.of(Labels.HOSTNAME, host).with(Labels.AGENT_NAME, agentName);
    context = new FakeContext(Labels.of(Labels.HOSTNAME, host), this::snapshot);
    for (String peer : peers) {
      links.add(new Link(Link.labels("ucx", peer), Figures.EMPTY));
    }
    exporter = new HistoryExporter(context, folder, () -> now);
  }

  /** Puts a file in a folder's place until the result is closed, which stops root too. */
  static Closeable block(Path folder) throws IOException {
    Path aside = Files.move(Files.createDirectories(folder), Path.of(folder + ".aside"));
    Files.createFile(folder);
    return () -> {
      Files.delete(folder);
      Files.move(aside, folder);
    };
  }

  static long nanos(Instant time) {
    return ChronoUnit.NANOS.between(Instant.EPOCH, time);
  }

  Snapshot snapshot() {
    Snapshot.Builder snapshot = Snapshot.builder();
    if (hasAgent) {
      Figures figures =
          Figures.builder(nanos(START)).add(Metrics.RX_REQUESTS, serial).addAll(ending).build();
      snapshot.add(new Agent(agent, figures, links, transfers));
    }
    for (Finding it : standing) {
      snapshot.add(it, new Finding(it.kind(), it.culprit(), "It is in trouble.", it.advice()));
    }
    return snapshot.build(nanos(now));
  }

  /** Exports as often as a pulse needs it. */
  SimulatedHost pass(int seconds) throws IOException {
    for (int left = seconds; left > 0; left -= 60) {
      now = now.plus(Duration.ofSeconds(Math.min(left, 60)));
      exporter.export(snapshot());
    }
    return this;
  }

  SimulatedHost begin(Kind kind, String culprit) {
    var finding = new Finding(kind, culprit, "It is in trouble (cmpl-secret).", "Restart it.");
    standing.add(finding);
    exporter.finding(new FindingChange(finding, /* began= */ true, nanos(now)));
    return this;
  }

  /** Ends the finding that has stood longest. */
  SimulatedHost end() {
    exporter.finding(new FindingChange(standing.remove(0), /* began= */ false, nanos(now)));
    return this;
  }

  ListedTransfer.Builder transfer(String peer, String id) {
    return ListedTransfer.builder(agent, "ucx", peer, Direction.RX).serial(++serial).id(id);
  }

  SimulatedHost waitOn(String peer, String id) {
    transfers.add(transfer(peer, id).open(15_000_000, 15_000_000).build());
    return this;
  }

  SimulatedHost failWith(String peer, String id) {
    transfers.add(transfer(peer, id).failed(1000, nanos(now), Cause.REMOTE_DISCONNECT).build());
    return this;
  }

  /** Ends the agent in this way, and then closes. */
  void exit(String how) throws IOException {
    ending =
        Figures.builder(nanos(START))
            .add(Metrics.AGENT_STATE, Labels.of(Labels.STATE, "ended"), 1)
            .add(Metrics.AGENT_ENDED, Labels.of(Labels.HOW, how), 0)
            .build();
    exporter.export(snapshot());
    exporter.close();
  }

  /** Starts another exporter, as after a kill of the last. */
  SimulatedHost restartAfter(int seconds) throws IOException {
    now = now.plusSeconds(seconds);
    exporter = new HistoryExporter(context, folder, () -> now);
    return this;
  }
}
