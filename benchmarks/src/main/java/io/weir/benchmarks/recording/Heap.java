package io.weir.benchmarks.recording;

import io.weir.core.Peer;
import io.weir.core.Recorder;
import io.weir.core.Telemetry;
import io.weir.spi.Direction;
import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.TimeUnit;
import java.util.function.IntConsumer;

/** What each part of an agent adds to the heap that is in use after a full collection. */
final class Heap {
  private static final int COPIES = 8;
  private static final int PEERS = 1024;

  private Heap() {}

  public static void main(String[] arguments) throws InterruptedException {
    WeirSubject.agent().start().close(); // Classes and their constants are not an agent's memory.
    List<Telemetry> agents = new ArrayList<>();
    List<Recorder> recorders = new ArrayList<>();
    each("An agent", COPIES, i -> agents.add(WeirSubject.agent().start()));
    each("A recorder", COPIES, i -> recorders.add(agents.get(i).recorder()));
    Telemetry first = agents.get(0);
    each("A reader of events", 1, i -> first.addExporter("a", new Steady.RawReader()));
    each("Another", 1, i -> first.addExporter("b", new Steady.RawReader()));
    each("A reader of transfers", 1, i -> first.addExporter("c", new WeirSubject.TransferSink()));
    each("Another", 1, i -> first.addExporter("d", new WeirSubject.TransferSink()));
    recorders.forEach(Recorder::close);
    agents.forEach(Telemetry::close);
    peers();
  }

  private static void peers() throws InterruptedException {
    try (Telemetry agent = WeirSubject.agent().set("peer.limit", "" + PEERS).start()) {
      List<Peer> peers = new ArrayList<>();
      IntConsumer record = i -> agent.transfer(peers.get(i), Direction.RX, 4096, 1_000, 7_000_000);
      each("A peer", PEERS, i -> peers.add(agent.namedPeer("tcp", "peer-" + i)));
      each("Its first transfer in a lane", PEERS, record);
      each("Its first begin", PEERS, i -> agent.begin(peers.get(i), Direction.RX).done());

      long before = used();
      for (int second = 0; second < 60; second++) {
        repeat(PEERS, record);
        TimeUnit.SECONDS.sleep(1);
      }
      print("The findings, after a minute of 1,024 busy links", (double) (used() - before));
    }
  }

  private static void each(String what, int times, IntConsumer add) {
    long before = used();
    repeat(times, add);
    print(what, (double) (used() - before) / times);
  }

  private static void repeat(int times, IntConsumer action) {
    for (int i = 0; i < times; i++) {
      action.accept(i);
    }
  }

  private static long used() {
    System.gc();
    return ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed();
  }

  private static void print(String what, double bytes) {
    System.out.printf(Locale.ROOT, "%s: %,.1f KiB%n", what, bytes / 1024);
  }
}
