package io.weir.it.soak;

import io.weir.core.EventSink;
import io.weir.core.Gauge;
import io.weir.core.Peer;
import io.weir.core.Telemetry;
import io.weir.core.Transfer;
import io.weir.spi.Descriptor;
import io.weir.spi.Descriptor.Kind;
import io.weir.spi.Direction;
import io.weir.spi.ErrorStatus;
import io.weir.spi.Metrics;
import io.weir.spi.Unit;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.LongAdder;
import java.util.concurrent.locks.LockSupport;

/**
 * Paced transfers and declared metrics on two threads, with peers and label values that never come
 * back. Some transfers are followed from their start, and some leak. It keeps its own count.
 */
final class Load {
  static final int LANE_CAPACITY = 512;
  static final String LEAKY_PEER = "leaky";
  static final Descriptor BLOCKS =
      Descriptor.of(Kind.COUNTER, "soak_blocks_total", Unit.NONE, "Blocks.", "tenant");
  static final Descriptor BATCH =
      Descriptor.of(Kind.HISTOGRAM, "soak_batch", Unit.NONE, "Batches.", "tenant");
  static final Descriptor DEPTH =
      Descriptor.of(Kind.GAUGE, "soak_depth", Unit.NONE, "A queue's depth.", "tenant");

  private static final ThreadLocal<Long> STAGED_TIME = new ThreadLocal<>();
  private static final long PAUSE = TimeUnit.MILLISECONDS.toNanos(20);
  private static final int BURST = 80;
  private static final int BURSTS_PER_PEER = 12;
  private static final int BURSTS_PER_OVERFLOW = 100;

  private final Telemetry agent;
  private final Telemetry twin;
  private final Map<String, LongAdder> totals = new ConcurrentHashMap<>();
  private final AtomicInteger peers = new AtomicInteger();
  private final AtomicInteger leaked = new AtomicInteger();
  private final Peer leaky;
  private final List<Thread> threads = new ArrayList<>();
  private volatile boolean stopped;

  /** Starts recording the same calls in both agents; only the first has peers. */
  Load(Telemetry agent, Telemetry twin, long seed) {
    this.agent = agent;
    this.twin = twin;
    leaky = agent.peer("tcp", LEAKY_PEER);
    for (EventSink sink : List.of(agent, agent.recorder())) {
      var random = new Random(seed + threads.size());
      var thread = new Thread(() -> produce(sink, random), "load");
      thread.setDaemon(true);
      threads.add(thread);
    }
    threads.forEach(Thread::start);
  }

  /** The agent's clock: the real one, except while a thread stages a transfer of known length. */
  static long now() {
    Long staged = STAGED_TIME.get();
    return staged == null ? System.nanoTime() : staged;
  }

  /** Stops, and returns what each of these series must now hold. */
  Map<String, Long> stop() throws InterruptedException {
    stopped = true;
    for (Thread thread : threads) {
      thread.join();
    }
    var byName = new TreeMap<String, Long>();
    totals.forEach((series, total) -> byName.put(series, total.sum()));
    return byName;
  }

  int peers() {
    return peers.get();
  }

  /** Returns the transfers that leaked with {@link #LEAKY_PEER}. Each other peer has one too. */
  int leaked() {
    return leaked.get();
  }

  private record Connection(Peer peer, String tenant, Gauge depth) {}

  private void produce(EventSink sink, Random random) {
    Connection[] open = {connect(), connect(), connect(), connect()};
    for (int burst = 1; !stopped; burst++) {
      int calls = burst % BURSTS_PER_OVERFLOW == 0 ? 4 * LANE_CAPACITY : BURST;
      for (int i = 0; i < calls; i++) {
        record(sink, open[random.nextInt(open.length)].peer(), random);
      }
      recordDeclared(open[random.nextInt(open.length)].tenant(), random.nextInt(1000));
      sink.begin(leaky, Direction.RX).id("leak-" + leaked.incrementAndGet());
      if (burst % BURSTS_PER_PEER == 0) {
        int leaving = random.nextInt(open.length);
        sink.begin(open[leaving].peer(), Direction.TX).moved(1);
        disconnect(open[leaving]);
        open[leaving] = connect();
      }
      LockSupport.parkNanos(PAUSE);
    }
    List.of(open).forEach(Load::disconnect);
  }

  private Connection connect() {
    String name = "node-" + peers.incrementAndGet();
    return new Connection(agent.peer("tcp", name), name, agent.gauge(DEPTH, () -> 0.5, name));
  }

  private static void disconnect(Connection connection) {
    connection.peer().close();
    connection.depth().close();
  }

  private void recordDeclared(String tenant, int blocks) {
    agent.counter(BLOCKS, tenant).add(blocks);
    agent.distribution(BATCH, tenant).record(blocks);
    count(BLOCKS.name(), blocks);
    count(BATCH.sumName(), blocks);
    count(BATCH.countName(), 1);
  }

  private void record(EventSink sink, Peer peer, Random random) {
    boolean followed = random.nextInt(4) == 0;
    Direction direction = random.nextBoolean() ? Direction.TX : Direction.RX;
    if (random.nextInt(100) == 0) {
      if (followed) {
        sink.begin(peer, direction).id("failed-" + random.nextInt()).fail(ErrorStatus.BACKEND);
      } else {
        sink.error(peer, ErrorStatus.BACKEND);
      }
      twin.error(ErrorStatus.BACKEND);
      count(Metrics.ERRORS.name(), 1);
      return;
    }
    long bytes = random.nextLong(1L << random.nextInt(24));
    // A staged transfer ends in the future, which keeps its peer for that long.
    long micros = random.nextLong(1L << random.nextInt(followed ? 18 : 24));
    long postMicros = micros / 4;
    if (followed) {
      long start = System.nanoTime();
      STAGED_TIME.set(start);
      Transfer transfer = sink.begin(peer, direction).id("done-" + random.nextInt());
      STAGED_TIME.set(start + 1000 * postMicros);
      transfer.posted();
      transfer.moved(bytes);
      STAGED_TIME.set(start + 1000 * micros);
      transfer.done();
      STAGED_TIME.remove();
    } else {
      sink.transfer(peer, direction, bytes, 1000 * postMicros, 1000 * micros);
    }
    twin.transfer(direction, bytes, 1000 * postMicros, 1000 * micros);
    count(Metrics.counterOf(direction.bytes()).name(), bytes);
    count(Metrics.counterOf(direction.requests()).name(), 1);
    count(Metrics.XFER_TIME.name(), micros);
    count(Metrics.XFER_POST_TIME.name(), postMicros);
  }

  private void count(String series, long amount) {
    totals.computeIfAbsent(series, unused -> new LongAdder()).add(amount);
  }
}
