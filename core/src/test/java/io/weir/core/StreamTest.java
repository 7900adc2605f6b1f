package io.weir.core;

import static io.weir.core.Agents.eventually;
import static io.weir.spi.Direction.RX;
import static io.weir.spi.Direction.TX;
import static io.weir.spi.TransferScope.ALL;
import static io.weir.spi.TransferScope.NOTABLE;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import io.weir.spi.Cause;
import io.weir.spi.ErrorStatus;
import io.weir.spi.Fault;
import io.weir.spi.ListedTransfer;
import io.weir.spi.Metrics;
import io.weir.spi.Snapshot;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import java.util.function.IntConsumer;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

class StreamTest {
  private static final String TRACE = "0af7651916cd43dd8448eb211c80319c";
  private static final String SPAN = "b7ad6b7169203331";

  @Test
  void followedTransferArrivesWithAllThatIsKnownOfIt() {
    var clock = new AtomicLong();
    var probe = new Probe().taking(ALL).onDemand();
    try (Telemetry telemetry = Agents.builder().clock(clock::get).start()) {
      telemetry.addExporter("probe", probe);
      long before = Snapshot.now();
      Transfer transfer = telemetry.begin(telemetry.peer("tcp", "far:1"), RX);
      transfer.id("req-1").trace(TRACE, SPAN).moved(7);
      clock.set(5_000);
      transfer.timedOut();
      eventually().until(() -> !probe.ended.isEmpty());

      ListedTransfer given = probe.ended.get(0);
      assertThat(given.endEpochNanos()).isBetween(before, Snapshot.now());
      assertThat(given)
          .isEqualTo(
              ListedTransfer.builder(
                      telemetry.snapshot().agents().get(0).labels(), "tcp", "far", RX)
                  .serial(given.serial())
                  .bytes(7)
                  .failed(5, given.endEpochNanos(), Cause.TIMEOUT)
                  .id("req-1")
                  .trace(TRACE, SPAN)
                  .build());
    }
  }

  @Test
  void everyKindOfEndingSinceTheStartIsGivenOnceByAFlush() {
    var probe = new Probe().taking(ALL).raw().onDemand();
    try (Telemetry telemetry = Agents.start()) {
      telemetry.addExporter("earlier", new Probe().taking(ALL));
      telemetry.transfer(TX, 99, 0, 0);
      telemetry.addExporter("probe", probe);
      long before = Snapshot.now();
      Peer peer = telemetry.peer("tcp", "far:1");
      telemetry.recorder().transfer(peer, RX, 1, 0, 2_000);
      telemetry.transfer(TX, 2, 0, SECONDS.toNanos(60));
      telemetry.error(peer, ErrorStatus.BACKEND);
      telemetry.memoryRegistered(50);
      Transfer exchange = telemetry.begin(peer, TX);
      exchange.moved(3);
      exchange.moved(RX, 40);
      exchange.done();
      telemetry.begin(peer, TX).discard();

      assertThat(telemetry.flush()).isTrue();

      assertThat(probe.ended)
          .extracting(it -> it.peer(), it -> it.direction(), it -> it.bytes(), it -> it.cause())
          .containsExactlyInAnyOrder(
              tuple("far", RX, 1L, Optional.empty()),
              tuple("unknown", TX, 2L, Optional.empty()),
              tuple("far", TX, 0L, Optional.of(Cause.BACKEND)),
              tuple("far", TX, 3L, Optional.empty()));
      assertThat(probe.ended).allMatch(it -> it.endEpochNanos() > before - SECONDS.toNanos(1));
      assertThat(probe.ended).map(ListedTransfer::serial).doesNotHaveDuplicates();
      assertThat(probe.records).hasSize(6);
    }
  }

  @Test
  void rareFailureArrivesAmongTwoHundredOthers() {
    var probe = new Probe().taking(NOTABLE);
    try (Telemetry telemetry = Agents.start()) {
      telemetry.addExporter("probe", probe);
      telemetry.begin(null, TX).id("rare").fail(ErrorStatus.MISMATCH);
      IntStream.range(0, 200).forEach(i -> telemetry.begin(null, TX).id("usual").timedOut());
    }

    assertThat(probe.ended).hasSize(201);
    assertThat(probe.ended.get(0).id()).contains("rare");
    assertThat(probe.missedTransfers).hasValue(0);
  }

  @Test
  void answersAreNotGivenAsFailedAndPushOutNoFailure() throws InterruptedException {
    var probe = new Probe().taking(ALL).onDemand().blocking();
    try (Telemetry telemetry = Agents.start("mailbox.capacity", "64")) {
      telemetry.addExporter("probe", probe);
      telemetry.transfer(TX, 1, 0, 0);
      probe.blocked.await();
      telemetry.begin(null, TX).timedOut();
      for (int i = 0; i < 10_000; i++) {
        telemetry.begin(null, i % 2 == 0 ? TX : RX).end(Cause.NOT_FOUND, Fault.NONE);
      }
      probe.release();
    }

    assertThat(probe.ended)
        .extracting(it -> it.state().label(), it -> it.direction(), it -> it.cause())
        .containsOnly(
            tuple("done", TX, Optional.empty()),
            tuple("failed", TX, Optional.of(Cause.TIMEOUT)),
            tuple("answered", TX, Optional.of(Cause.NOT_FOUND)),
            tuple("answered", RX, Optional.of(Cause.NOT_FOUND)));
  }

  @Test
  void servedTransferIsGivenAsServed() {
    var probe = new Probe().taking(ALL).onDemand();
    try (Telemetry telemetry = Agents.start()) {
      telemetry.addExporter("probe", probe);
      telemetry.begin(null, TX).serving().done();
      telemetry.begin(null, RX).serving().end(Cause.NOT_FOUND, Fault.NONE);
      telemetry.begin(null, TX).timedOut();
    }

    assertThat(probe.ended)
        .extracting(it -> it.state().label(), it -> it.direction(), it -> it.served())
        .containsOnly(
            tuple("done", TX, true), tuple("answered", RX, true), tuple("failed", TX, false));
  }

  @Test
  void floodOfGoodTransfersPushesOutNoFailedOrStuckOne() throws InterruptedException {
    var all = new Probe().taking(ALL).onDemand().blocking();
    var notable = new Probe().taking(NOTABLE).onDemand().blocking();
    try (Telemetry telemetry = Agents.start("mailbox.capacity", "64")) {
      telemetry.addExporter("all", all);
      telemetry.addExporter("notable", notable);
      telemetry.error(ErrorStatus.BACKEND);
      all.blocked.await();
      notable.blocked.await();
      telemetry.begin(null, TX).id("failed").timedOut();
      telemetry.transfer(TX, 7, 0, SECONDS.toNanos(10));
      for (int i = 0; i < 10_000; i++) {
        telemetry.transfer(TX, 1, 0, 0);
        telemetry.begin(null, TX).done();
      }
      all.release();
      notable.release();
    }

    for (Probe probe : List.of(all, notable)) {
      assertThat(probe.ended)
          .anyMatch(it -> it.id().equals(Optional.of("failed")))
          .anyMatch(it -> it.bytes() == 7);
    }
    assertThat(all.ended).hasSizeBetween(3 + 256, 3 + 256 + 64);
    assertThat(all.missedTransfers).hasValue(20_003L - all.ended.size());
    assertThat(Agents.sum(all.last, Metrics.EXPORTER_EVENTS_SKIPPED, "exporter", "all"))
        .isEqualTo(all.missedTransfers.get());
    assertThat(notable.missedTransfers).hasValue(0);
  }

  @Test
  void ofGoodTransfersOnlyTheSlowestIsNotable() {
    var probe = new Probe().taking(NOTABLE).onDemand();
    try (Telemetry telemetry = Agents.start()) {
      telemetry.addExporter("probe", probe);
      LongStream.of(2, 9, 4).forEach(micros -> telemetry.transfer(TX, 1, 0, 1000 * micros));
    }

    assertThat(probe.ended).map(ListedTransfer::micros).containsExactly(9L);
  }

  @Test
  void givenAndMissedAddUpForEachReaderWhileManyThreadsLapThem() throws InterruptedException {
    int threads = 12;
    int each = 200_000;
    var first = new Counting();
    var second = new Counting();
    try (Telemetry telemetry = Agents.start("mailbox.capacity", "128")) {
      telemetry.addExporter("first", first.taking(ALL));
      telemetry.addExporter("second", second.taking(ALL));
      inThreads(
          threads,
          thread -> {
            EventSink sink = thread < 2 ? telemetry.recorder() : telemetry;
            for (int i = 1; i <= each; i++) {
              if (i % 100 == 0) {
                sink.begin(null, TX).close();
              } else {
                sink.memoryRegistered(1);
                sink.transfer(TX, i, 0, 1000L * i);
              }
            }
          });
    }

    for (Counting probe : List.of(first, second)) {
      assertThat(probe.given + probe.missedTransfers.get()).isEqualTo((long) threads * each);
      assertThat(probe.torn).isZero();
    }
  }

  @Test
  void slowBackendStillGetsTheFailureAndTheCountOfTheRestAtTheClose() {
    var slow =
        new Probe() {
          @Override
          public void transfers(List<ListedTransfer> batch, long missed) throws Exception {
            super.transfers(batch, missed);
            LockSupport.parkNanos(SECONDS.toNanos(1) / 4); // The backend's own delay.
          }
        };
    try (Telemetry telemetry = Agents.start("close.timeout", "6s")) {
      telemetry.addExporter("slow", slow.taking(ALL).onDemand());
      IntStream.range(0, 130_000).forEach(i -> telemetry.transfer(TX, 1, 0, 0));
      telemetry.error(ErrorStatus.BACKEND);
    }

    assertThat(slow.ended.size() + slow.missedTransfers.get()).isEqualTo(130_001);
    assertThat(slow.ended.stream().filter(it -> it.cause().isPresent())).hasSize(1);
    assertThat(slow.sum(Metrics.TX_REQUESTS)).isEqualTo(130_000);
  }

  @Test
  void hiddenIdsAreNotGiven() {
    var probe = new Probe().taking(ALL);
    try (Telemetry telemetry = Agents.start("transfer.ids", "none")) {
      telemetry.addExporter("probe", probe);
      telemetry.begin(null, TX).id("private").done();
      telemetry.begin(null, TX).id("private").timedOut();
    }

    assertThat(probe.ended).hasSize(2).allMatch(it -> it.id().isEmpty());
  }

  @Test
  void batchWhoseCallThrowsIsNotOfferedAgain() {
    var probe = new Probe().taking(ALL).onDemand().throwing(new IOException("It is down."));
    try (Telemetry telemetry = Agents.start()) {
      telemetry.addExporter("probe", probe);
      telemetry.transfer(TX, 1, 0, 0);
      assertThat(telemetry.flush()).isFalse();

      probe.failure = null;
      telemetry.transfer(TX, 2, 0, 0);

      assertThat(telemetry.flush()).isTrue();
      assertThat(probe.ended).map(ListedTransfer::bytes).containsExactly(2L);
    }
  }

  @Test
  void streamHoldsMemoryOnlyWhileItIsReadAndOnceForAllReaders() {
    try (Telemetry telemetry = Agents.start("mailbox.capacity", "1000000")) {
      long unread = Agents.heapInUse();
      Registration[] readers = {
        telemetry.addExporter("one", new Probe().taking(ALL)),
        telemetry.addExporter("two", new Probe().raw())
      };
      assertThat(Agents.heapInUse() - unread).isBetween(50L << 20, 80L << 20);

      for (int i = 0; i < readers.length; i++) {
        readers[i].close();
        readers[i] = null;
      }

      assertThat(Agents.heapInUse() - unread).isLessThan(4L << 20);
    }
  }

  @Test
  void exporterThatStartsOnlyAfterItWasRemovedKeepsNoStream() throws Exception {
    var backendAnswers = new CompletableFuture<Void>();
    var thread = new CompletableFuture<Thread>();
    var late =
        Providers.of(
            "late",
            context -> {
              thread.complete(Thread.currentThread());
              backendAnswers.join();
              return new Probe().raw();
            });
    try (Telemetry telemetry =
        Agents.start(
            "mailbox.capacity", "1000000", "start.timeout", "10ms", "close.timeout", "10ms")) {
      long unread = Agents.heapInUse();
      telemetry.addExporter(late).close();
      backendAnswers.complete(null);
      thread.get().join();

      assertThat(Agents.heapInUse() - unread).isLessThan(4L << 20);
    }
  }

  private static void inThreads(int count, IntConsumer work) throws InterruptedException {
    List<Thread> threads =
        IntStream.range(0, count).mapToObj(i -> new Thread(() -> work.accept(i))).toList();
    threads.forEach(Thread::start);
    for (Thread thread : threads) {
      thread.join();
    }
  }

  /** Takes a good transfer for torn unless its bytes equal its microseconds. */
  private static final class Counting extends Probe {
    // Read after the close, which orders them.
    long given;
    long torn;

    @Override
    public void transfers(List<ListedTransfer> batch, long missed) {
      given += batch.size();
      torn +=
          batch.stream().filter(it -> it.cause().isEmpty() && it.bytes() != it.micros()).count();
      missedTransfers.addAndGet(missed);
    }
  }
}
