package io.weir.core;

import io.weir.core.Status.State;
import io.weir.core.internal.config.AgentLabels;
import io.weir.core.internal.config.CheckedSettings;
import io.weir.core.internal.config.GivenValue;
import io.weir.core.internal.config.GivenValue.Source;
import io.weir.core.internal.host.ExporterFactory;
import io.weir.core.internal.peer.Addresses;
import io.weir.core.internal.totals.LabelValues;
import io.weir.core.internal.transfer.TransferWatch;
import io.weir.spi.Descriptor;
import io.weir.spi.Direction;
import io.weir.spi.ErrorStatus;
import io.weir.spi.ExportLedger;
import io.weir.spi.Exporter;
import io.weir.spi.ExporterProvider;
import io.weir.spi.Labels;
import io.weir.spi.Problems;
import io.weir.spi.Snapshot;
import io.weir.spi.SnapshotSource;
import io.weir.spi.Text;
import java.net.SocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import java.util.function.DoubleSupplier;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * The telemetry of one agent. Any thread may call any method, in any state: when it is off or
 * closed, recording does nothing.
 *
 * <pre>{@code
 * try (Telemetry telemetry = Telemetry.builder("prefill-0").set("exporter", "prometheus").start()) {
 *   telemetry.transfer(Direction.TX, bytes, postNanos, totalNanos);
 * }
 * }</pre>
 */
public final class Telemetry implements EventSink, SnapshotSource, AutoCloseable {
  private static final PeerResolver HOSTS = (backend, address) -> Addresses.host(address);

  private final AtomicBoolean closed = new AtomicBoolean();
  private final Labels labels;
  private final State initialState;
  private final boolean hasResolver;
  private final Pipeline pipeline;
  private final Recorder shared;
  private final ExporterHost host;

  private Telemetry(Builder builder, CheckedSettings settings, Labels labels, State state) {
    this.labels = labels;
    this.initialState = state;
    this.hasResolver = builder.resolver != HOSTS;
    Problems problems = settings.problems();
    boolean on = state == State.RUNNING;
    pipeline = new Pipeline(settings, problems, labels, builder.resolver, builder.clock, on);
    shared = pipeline.sharedRecorder();
    Consumer<ExporterHost> atExit =
        settings.get(CoreSettings.CLOSE_AT_EXIT) ? unused -> closeAtExit() : ExporterHost::flush;
    host =
        new ExporterHost(
            pipeline,
            pipeline::withoutGauges,
            pipeline.stream(),
            ExportLedger.NONE,
            labels,
            settings,
            pipeline::watch,
            atExit);
    if (!on) {
      host.close();
    }
  }

  /** Returns a builder for an agent of this name, which becomes the {@code agent_name} label. */
  public static Builder builder(String agentName) {
    return new Builder(agentName);
  }

  @Override
  public Transfer begin(@Nullable Peer peer, Direction direction) {
    return shared.begin(peer, direction);
  }

  @Override
  public void transfer(Direction direction, long bytes, long postNanos, long totalNanos) {
    shared.transfer(null, direction, bytes, postNanos, totalNanos);
  }

  @Override
  public void transfer(
      @Nullable Peer peer, Direction direction, long bytes, long postNanos, long totalNanos) {
    shared.transfer(peer, direction, bytes, postNanos, totalNanos);
  }

  @Override
  public void memoryRegistered(long bytes) {
    shared.memoryRegistered(bytes);
  }

  @Override
  public void memoryDeregistered(long bytes) {
    shared.memoryDeregistered(bytes);
  }

  @Override
  public void error(ErrorStatus status) {
    shared.error(null, status);
  }

  @Override
  public void error(@Nullable Peer peer, ErrorStatus status) {
    shared.error(peer, status);
  }

  /**
   * Returns a recorder, which is fastest on the first thread that uses it. Making one may allocate
   * its lane.
   */
  public Recorder recorder() {
    return pipeline.recorder();
  }

  /**
   * Returns a handle for a connection or a call to hold while it lives. For an address that is not
   * cached this waits for the {@link PeerResolver}.
   *
   * @param backend the transport, such as {@code tcp}
   * @param address what the resolver is given, and the key under which its answer is cached
   */
  public Peer peer(String backend, String address) {
    return pipeline.peer(backend, address, /* isAddress= */ true);
  }

  /** As {@link #peer(String, String)}, for the address {@code host:port}. */
  public Peer peer(String backend, SocketAddress address) {
    return peer(backend, Addresses.of(address));
  }

  /**
   * As {@link #peer(String, String)}, for a server at {@code host:port}. One host may run several,
   * so unless there is a resolver the name keeps a port other than 80 and 443.
   */
  public Peer serverPeer(String backend, String address) {
    boolean resolves =
        hasResolver || address == null || address.endsWith(":443") || address.endsWith(":80");
    return pipeline.peer(backend, address, /* isAddress= */ resolves);
  }

  /**
   * Returns a handle to the peer of this very name, such as {@code executor:7} or a host with its
   * port. No resolver is asked, and only a {@code user:password@} and a URL's parameters are
   * dropped.
   */
  public Peer namedPeer(String backend, String name) {
    return pipeline.peer(backend, name, /* isAddress= */ false);
  }

  /**
   * Returns a series of a counter of your own, which reaches every exporter that can carry it. Bind
   * it once and keep it. The same values give the same series; past {@code metric.limit} series,
   * new ones count under {@code other}.
   *
   * @param labelValues one for each of the descriptor's labels, in their order
   * @throws IllegalArgumentException if the descriptor is of another kind, its name clashes with
   *     another metric's, it has a label that Weir sets, or the number of values is wrong
   */
  public Counter counter(Descriptor descriptor, String... labelValues) {
    return new Counter(pipeline, pipeline.declared().counter(descriptor, labelValues));
  }

  /**
   * As {@link #counter}, for a histogram. It has fine buckets, and classic ones by its unit: those
   * of {@code histogram.buckets.us}, 256 B to 1 GiB, or else the powers of two up to 2^20.
   */
  public Distribution distribution(Descriptor descriptor, String... labelValues) {
    return new Distribution(pipeline, pipeline.declared().histogram(descriptor, labelValues));
  }

  /**
   * As {@link #counter}, for a gauge. Binding the same values again replaces the supplier.
   *
   * @param value is called for each snapshot, on a thread of Weir's. While it throws, or gives what
   *     is negative or not finite, the series is left out. While it blocks, the whole gauge is.
   */
  public Gauge gauge(Descriptor descriptor, DoubleSupplier value, String... labelValues) {
    return new Gauge(pipeline.declared().gauge(descriptor, value, labelValues));
  }

  /**
   * Starts one more exporter, and waits for it for up to {@code start.timeout}. Its registration
   * tells whether it runs. Nothing is started if this agent is off or closed.
   */
  public Registration addExporter(ExporterProvider provider) {
    return host.add(provider.name(), ExporterFactory.of(provider), provider);
  }

  /** As {@link #addExporter(ExporterProvider)}. A name that is taken gets a number. */
  public Registration addExporter(String name, Exporter exporter) {
    return host.add(name, context -> exporter, exporter);
  }

  @Override
  public Snapshot snapshot() {
    return host.snapshot();
  }

  /** Returns whether it is recording, the state of each exporter, and the problems so far. */
  public Status status() {
    pipeline.watch();
    Status status = host.status();
    return initialState == State.RUNNING
        ? status
        : new Status(initialState, status.exporters(), status.problems());
  }

  /**
   * Has every exporter export all that was recorded before this call. Returns false if one threw,
   * or had not finished within {@code close.timeout}.
   */
  public boolean flush() {
    return host.flush();
  }

  /**
   * Delivers all that was recorded before this call and closes the exporters, within {@code
   * close.timeout}; the log names any that missed it. If the JVM exits first, a shutdown hook does
   * this.
   */
  @Override
  public void close() {
    if (initialState != State.RUNNING) {
      return;
    }
    // Every step may be repeated, so a second caller waits with the first and returns with it.
    host.beginClose();
    try {
      pipeline.close();
    } finally {
      host.close();
      if (closed.compareAndSet(false, true)) {
        AgentLabels.release(labels);
      }
      pipeline.watch();
    }
  }

  private void closeAtExit() {
    pipeline.warnOfLateCalls(
        "A transfer was recorded after the JVM's shutdown hook had closed the agent, and is lost."
            + " Set close.at.exit=no, and close the agent after the engine has stopped.");
    close();
  }

  /** Gathers the choices for one agent. */
  public static final class Builder {
    private final String agentName;
    private final List<Map.Entry<String, String>> values = new ArrayList<>();
    private @Nullable Configuration base;
    private PeerResolver resolver = HOSTS;
    private LongSupplier clock = TransferWatch.SYSTEM_CLOCK;

    private Builder(String agentName) {
      this.agentName = Objects.requireNonNull(agentName, "agentName");
    }

    /** Gives a setting a value, which wins over properties and the environment. */
    public Builder set(String name, String value) {
      values.add(Map.entry(name, Objects.requireNonNull(value, name)));
      return this;
    }

    /** Reads settings from here in place of {@link Configuration#system()}. */
    public Builder configuration(Configuration configuration) {
      base = configuration;
      return this;
    }

    /** Names peers with this, in place of their address without the port. */
    public Builder peerResolver(PeerResolver resolver) {
      this.resolver = Objects.requireNonNull(resolver, "resolver");
      return this;
    }

    /**
     * Times transfers, {@code peer.ttl} and {@code peer.grace} with this, in place of
     * System.nanoTime. Recording calls and snapshots read it, so it must not block or throw.
     */
    public Builder clock(LongSupplier monotonicNanos) {
      clock = Objects.requireNonNull(monotonicNanos, "monotonicNanos");
      return this;
    }

    /**
     * Starts recording and exporting. A bad setting or an exporter that cannot start is logged,
     * shown in the status and left out.
     *
     * @throws io.weir.spi.SettingException for a bad setting, when {@code strict} is set
     * @throws IllegalStateException for an exporter that cannot start, when {@code strict} is set
     */
    public Telemetry start() {
      Configuration configuration = base == null ? Configuration.system() : base;
      for (Map.Entry<String, String> value : values) {
        configuration = configuration.with(value.getKey(), value.getValue());
      }
      CheckedSettings settings = configuration.checked(ExporterHost.newProblems());
      if (agentName.isBlank()) {
        settings.mistake("The agent's name is blank; give Telemetry.builder a name.");
      }
      String name = agentName.isBlank() ? LabelValues.UNKNOWN : agentName;
      Labels labels = CoreSettings.labels(settings).with(Labels.AGENT_NAME, name);
      if (!settings.get(CoreSettings.ENABLE)) {
        explainOff(settings);
        return new Telemetry(this, settings, labels, State.OFF);
      }
      Labels claimed = AgentLabels.claim(labels);
      Telemetry agent = null;
      try {
        agent = new Telemetry(this, settings, claimed, State.RUNNING);
        agent.host.run(configuration, exporters(settings), plugin -> true);
        return agent;
      } catch (RuntimeException | Error e) {
        if (agent == null) {
          AgentLabels.release(claimed);
        } else {
          agent.close();
        }
        if (settings.isStrict()) {
          throw e;
        }
        settings.warn("Telemetry could not start: %s", Problems.describe(e));
        return new Telemetry(this, settings, labels, State.FAILED);
      }
    }

    /** The code asked for telemetry by starting it, so whatever else says no is named. */
    private void explainOff(CheckedSettings settings) {
      GivenValue given = settings.winner(CoreSettings.ENABLE).orElseThrow();
      if (given.source() != Source.CODE) {
        settings.warn(
            "Telemetry of agent %s is off because %s is %s. Set %s=y to turn it on.",
            Text.quote(agentName),
            given.origin(),
            Text.quote(given.text()),
            given.source() == Source.PROPERTY ? given.key() : "WEIR_ENABLE");
      }
    }

    /** As in NIXL, a folder alone chooses the ring files, and a port alone chooses nothing. */
    private static List<String> exporters(CheckedSettings settings) {
      List<String> names = settings.get(CoreSettings.EXPORTER);
      if (names.isEmpty() && settings.get(CoreSettings.DIR).isPresent()) {
        return List.of("buffer");
      }
      GivenValue port = settings.given("prometheus.port").orElse(null);
      // Code that sets a port may add its exporter later.
      if (names.isEmpty() && port != null && port.source() != Source.CODE) {
        settings.warn(
            "A Prometheus port is set in %s, but no exporter is chosen, so nothing is served. Set"
                + " %s=prometheus.",
            port.origin(), port.spell(CoreSettings.EXPORTER.name()));
      }
      return names;
    }
  }
}
