package io.weir.testing;

import io.weir.spi.Agent;
import io.weir.spi.Cause;
import io.weir.spi.Direction;
import io.weir.spi.Figures;
import io.weir.spi.FineBuckets;
import io.weir.spi.Histogram;
import io.weir.spi.Labels;
import io.weir.spi.Link;
import io.weir.spi.ListedTransfer;
import io.weir.spi.Metrics;
import io.weir.spi.Snapshot;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;

/** A made-up fleet, which gives the snapshots that its endpoint would serve. */
public final class Sketch {
  private static final Histogram UNBOUNDED = Histogram.of(new double[0], new long[1], 0);

  private final Map<String, SketchedAgent> agents = new LinkedHashMap<>();

  /** Returns tapped decodes that each read from every prefill, in 7 ms. */
  public static Sketch healthy(int prefills, int decodes) {
    var sketch = new Sketch();
    for (int p = 0; p < prefills; p++) {
      sketch.agent("prefill-" + p);
      for (int d = 0; d < decodes; d++) {
        sketch.link("decode-" + d, "prefill-" + p);
      }
    }
    return sketch;
  }

  /** Returns the agent of this name, which is added if it is new. */
  public SketchedAgent agent(String name) {
    return agents.computeIfAbsent(name, unused -> new SketchedAgent(name, 4711 + agents.size()));
  }

  /** Returns an agent's link to a peer, which is added if it is new. */
  public SketchedLink link(String agent, String peer) {
    SketchedAgent owner = agent(agent);
    return owner.links.computeIfAbsent(peer, unused -> new SketchedLink(owner, peer));
  }

  /** Returns every link to this peer. */
  public List<SketchedLink> to(String peer) {
    return agents.values().stream()
        .flatMap(agent -> agent.links().stream())
        .filter(link -> link.peer.equals(peer))
        .toList();
  }

  /** Returns the fleet after this many intervals, in each of which every link does the same. */
  public Snapshot after(int intervals) {
    Snapshot.Builder snapshot = Snapshot.builder();
    agents.values().forEach(agent -> snapshot.add(agent.after(intervals)));
    return snapshot.build();
  }

  /** An agent of the sketch. */
  public static final class SketchedAgent {
    private final String name;
    private final int pid;
    private final Map<String, SketchedLink> links = new LinkedHashMap<>();
    public String host = "node-3";
    public boolean tapped = true;
    public boolean hasGpuMemory;

    /** Its state at first, and after any interval. */
    public String[] states = {"running", "running"};

    private SketchedAgent(String name, int pid) {
      this.name = name;
      this.pid = pid;
    }

    /** Gives it one state throughout. */
    public void is(String state) {
      states = new String[] {state, state};
    }

    /** Returns its links. */
    public List<SketchedLink> links() {
      return List.copyOf(links.values());
    }

    private Labels labels() {
      return Labels.of(Labels.AGENT_NAME, name).with(Labels.HOSTNAME, host);
    }

    private Agent after(int intervals) {
      long done = links().stream().mapToLong(link -> link.done).sum();
      long bytes = links().stream().mapToLong(link -> link.done * link.size).sum();
      Figures.Builder figures =
          Figures.builder(1)
              .add(Metrics.RX_REQUESTS, intervals * done)
              .add(Metrics.RX_BYTES, intervals * bytes);
      if (tapped) {
        Labels process = Labels.of(Labels.PID, "" + pid).with(Labels.TITLE, "python serve.py");
        figures.add(Metrics.AGENT_INFO, process, 1);
        figures.add(
            Metrics.AGENT_STATE, Labels.of(Labels.STATE, states[Math.min(1, intervals)]), 1);
      }
      if (hasGpuMemory) {
        Labels setting = Labels.of(Labels.SETTING, "gpu_memory").with(Labels.VALUE, "registered");
        figures.add(Metrics.AGENT_SETTING_INFO, setting, 1);
      }
      return new Agent(
          labels(),
          figures.build(),
          links().stream().map(link -> link.after(intervals)).toList(),
          links().stream().flatMap(link -> link.listed.stream()).toList());
    }
  }

  /** A link of the sketch. Counts are for one interval, and times are in milliseconds. */
  public static final class SketchedLink {
    private final SketchedAgent agent;
    private final String peer;
    private final List<ListedTransfer> listed = new ArrayList<>();
    private long open;
    private long time = 7;
    private long gap = 5;
    public long done = 50;
    public long failed;
    public long size = 1 << 20;
    public long waited;
    public long unpolled;
    public String transports = "";

    /** What most transfers take, if a few have lifted the mean; else 0. */
    public long usualTime;

    private SketchedLink(SketchedAgent agent, String peer) {
      this.agent = agent;
      this.peer = peer;
    }

    /** Nothing ends, and the oldest of these transfers is this old. */
    public SketchedLink hangs(long transfers, long seconds) {
      done = 0;
      open = transfers;
      waited = seconds * 1000;
      return lists(it -> it.open(waited * 1000, waited * 1000).id("cmpl-9f2c"));
    }

    /** Sets the mean time and the mean poll gap. */
    public SketchedLink takes(long millis, long gapMillis) {
      time = millis;
      gap = gapMillis;
      return this;
    }

    /** Adds a transfer of 128 KiB to its agent's list. */
    public SketchedLink lists(UnaryOperator<ListedTransfer.Builder> transfer) {
      var blank = ListedTransfer.builder(agent.labels(), backend(), peer, Direction.RX);
      listed.add(transfer.apply(blank.bytes(128 << 10)).build());
      return this;
    }

    private String backend() {
      return peer.equals(agent.name) ? "posix" : "ucx";
    }

    private Link after(int intervals) {
      long[] ended = {intervals * done};
      int bucket = FineBuckets.indexOf(1000 * (usualTime > 0 ? usualTime : time));
      Histogram times =
          UNBOUNDED.withValues(ended, FineBuckets.of(0, bucket, ended), ended[0] * time * 1000);
      Figures.Builder figures =
          Figures.builder(1)
              .addCompleted(Direction.RX, ended[0] * size, times)
              .addFailures(cause -> cause == Cause.REMOTE_DISCONNECT ? intervals * failed : 0)
              .add(Metrics.PEER_IN_FLIGHT, open)
              .add(Metrics.PEER_LONGEST_WAIT, waited * 1000);
      if (agent.tapped) {
        figures
            .add(Metrics.PEER_POLL_GAP, ended[0] * gap * 1000)
            .add(Metrics.PEER_UNPOLLED, unpolled * 1000);
      }
      if (!transports.isEmpty()) {
        figures.add(Metrics.PEER_TRANSPORT_INFO, Labels.of(Labels.TRANSPORTS, transports), 1);
      }
      return new Link(Link.labels(backend(), peer), figures.build());
    }
  }
}
