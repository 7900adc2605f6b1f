package io.weir.engine.nio;

import static io.weir.spi.Metrics.PEER_BYTES;
import static io.weir.spi.Metrics.PEER_ERRORS;
import static io.weir.spi.Metrics.PEER_IN_FLIGHT;
import static io.weir.spi.Metrics.PEER_LONGEST_WAIT;
import static io.weir.spi.Metrics.RX_BYTES;
import static io.weir.spi.Metrics.RX_REQUESTS;
import static io.weir.spi.Metrics.TX_BYTES;
import static io.weir.spi.Metrics.TX_REQUESTS;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.sun.management.ThreadMXBean;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.channels.ClosedByInterruptException;
import java.nio.channels.FileChannel;
import java.nio.channels.NonReadableChannelException;
import java.nio.file.Files;
import java.nio.file.OpenOption;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.ThrowingConsumer;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class MeteredFileChannelTest {
  @TempDir Path folder;
  private Rig rig;

  @BeforeEach
  void connect() throws IOException {
    rig = new Rig();
  }

  @AfterEach
  void nothingStaysInFlight() throws IOException {
    try (Rig closing = rig) {
      assertThat(closing.sum(PEER_IN_FLIGHT)).isZero();
    }
  }

  private MeteredFileChannel open(Path path, OpenOption... options) throws IOException {
    return MeteredFileChannel.wrap(
        FileChannel.open(path, options), rig.telemetry, rig.telemetry.peer("file", "disk"));
  }

  @Test
  void everyKindOfReadAndWriteIsCounted() throws IOException {
    Path path = folder.resolve("f");
    try (FileChannel file = open(path, CREATE, READ, WRITE)) {
      file.write(UTF_8.encode("abc"));
      file.write(new ByteBuffer[] {UTF_8.encode("d"), UTF_8.encode("efg")});
      file.write(UTF_8.encode("B"), 1);
      file.truncate(6).position(0).force(true);
      ByteBuffer last = ByteBuffer.allocate(9);
      file.read(ByteBuffer.allocate(2));
      file.read(new ByteBuffer[] {ByteBuffer.allocate(1), ByteBuffer.allocate(2)});
      file.read(last, 4);

      assertThat(UTF_8.decode(last.flip()).toString()).isEqualTo("ef");
      assertThat(file.read(last.clear(), 6)).isEqualTo(-1);
      assertThat(file.position()).isEqualTo(5);
      assertThat(file.map(FileChannel.MapMode.READ_ONLY, 0, file.size()).get(1))
          .isEqualTo((byte) 'B');
      file.lock().release();
      assertThat(file.tryLock().isValid()).isTrue();
    }

    assertThat(path).hasContent("aBcdef");
    assertThat(rig.sum(TX_BYTES)).isEqualTo(8);
    assertThat(rig.sum(TX_REQUESTS)).isEqualTo(3);
    assertThat(rig.sum(RX_BYTES)).isEqualTo(7);
    assertThat(rig.sum(RX_REQUESTS)).isEqualTo(3);
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void fileGoesToSocketInsideTheKernel(boolean fileIsMetered) throws Exception {
    byte[] content = new byte[8 << 20];
    new Random(1).nextBytes(content);
    rig.near.unwrap().setOption(StandardSocketOptions.SO_SNDBUF, 64 << 10);
    try (MeteredFileChannel file = open(Files.write(folder.resolve("f"), content), READ)) {
      var send =
          new FutureTask<>(
              () -> {
                long sent = 0;
                while (sent < content.length) {
                  sent +=
                      fileIsMetered
                          ? file.transferTo(sent, content.length, rig.near)
                          : rig.near.sendFile(file.unwrap(), sent, content.length);
                }
                return sent;
              });
      var sender = new Thread(send);
      sender.start();

      // Nobody reads yet, so the sender stops in whichever system call it uses.
      await()
          .atMost(Duration.ofMinutes(1))
          .until(() -> Arrays.toString(sender.getStackTrace()).contains(".transferTo0("));
      assertThat(rig.sum(PEER_IN_FLIGHT, "tcp")).isEqualTo(1);
      await().atMost(Duration.ofMinutes(1)).until(() -> rig.sum(PEER_LONGEST_WAIT, "tcp") > 10_000);
      assertThat(rig.sum(PEER_LONGEST_WAIT, "file")).as("the disk is not to blame").isZero();
      assertThat(rig.far.socket().getInputStream().readNBytes(content.length)).isEqualTo(content);
      assertThat(send.get()).isEqualTo(content.length);
    }

    assertThat(rig.sum(TX_BYTES)).isEqualTo(content.length);
    assertThat(rig.sum(PEER_BYTES, "tcp")).isEqualTo(content.length);
    assertThat(rig.sum(PEER_BYTES, "file")).isEqualTo(fileIsMetered ? content.length : 0);
  }

  @Test
  void threadsThatShareAFileAreCountedExactlyAndAllocateNothing() throws Exception {
    int threads = 8;
    int calls = 5_000;
    var memory = (ThreadMXBean) ManagementFactory.getThreadMXBean();
    ExecutorService pool = Executors.newFixedThreadPool(threads);
    try (FileChannel file = open(Files.write(folder.resolve("f"), new byte[64]), READ)) {
      Callable<Long> reader =
          () -> {
            ByteBuffer block = ByteBuffer.allocateDirect(64);
            long before = memory.getCurrentThreadAllocatedBytes();
            for (int i = 0; i < calls; i++) {
              file.read(block.clear(), 0);
            }
            return memory.getCurrentThreadAllocatedBytes() - before;
          };
      pool.invokeAll(Collections.nCopies(threads, reader));
      for (Future<Long> allocated : pool.invokeAll(Collections.nCopies(threads, reader))) {
        assertThat(allocated.get() / calls).isLessThan(8);
      }
    } finally {
      pool.shutdown();
    }

    assertThat(rig.sum(RX_REQUESTS)).isEqualTo(2L * threads * calls);
    assertThat(rig.sum(PEER_BYTES, "file")).isEqualTo(2L * threads * calls * 64);
  }

  @Test
  void socketToFileCountsEachEndOnce() throws IOException {
    rig.far.write(UTF_8.encode("hello"));
    rig.far.close();
    try (FileChannel file = open(folder.resolve("f"), CREATE, WRITE)) {
      assertThat(file.transferFrom(rig.near, 0, 100)).isEqualTo(5);
    }

    assertThat(folder.resolve("f")).hasContent("hello");
    assertThat(rig.sum(RX_BYTES)).isEqualTo(5);
    assertThat(rig.sum(TX_BYTES)).isEqualTo(5);
    assertThat(rig.sum(PEER_BYTES, "tcp")).isEqualTo(5);
  }

  @Test
  void failedCopyCountsOnceAtTheEndThatFailed() throws IOException {
    Path path = Files.writeString(folder.resolve("f"), "hello");
    rig.far.setOption(StandardSocketOptions.SO_LINGER, 0).close();
    try (FileChannel writeOnly = open(path, WRITE);
        FileChannel readOnly = open(path, READ)) {
      assertThatThrownBy(() -> writeOnly.transferFrom(rig.near, 0, 5))
          .isInstanceOf(IOException.class);
      assertThatThrownBy(() -> readOnly.transferTo(0, 5, rig.near)).isInstanceOf(IOException.class);
      assertThatThrownBy(() -> writeOnly.transferTo(0, 5, rig.near))
          .isInstanceOf(NonReadableChannelException.class);
    }

    assertThat(rig.errors()).isEqualTo(Map.of("remote_disconnect", 2L, "not_allowed", 1L));
    assertThat(rig.sum(PEER_ERRORS, "tcp")).isEqualTo(2);
    assertThat(rig.sum(PEER_ERRORS, "file")).isEqualTo(1);
  }

  @Test
  void fullDiskIsBackendError() throws IOException {
    Path full = Path.of("/dev/full");
    assumeTrue(Files.isWritable(full), "/dev/full is missing; it exists on Linux");
    try (FileChannel file = open(full, WRITE)) {
      assertThatThrownBy(() -> file.write(ByteBuffer.allocate(1))).isInstanceOf(IOException.class);
    }

    assertThat(rig.errors()).isEqualTo(Map.of("backend", 1L));
  }

  @Test
  void interruptClosesTheChannelAsItDoesThePlainOne() throws IOException {
    try (FileChannel file = open(folder.resolve("f"), CREATE, WRITE)) {
      Thread.currentThread().interrupt();
      assertThatThrownBy(() -> file.write(ByteBuffer.allocate(1)))
          .isInstanceOf(ClosedByInterruptException.class);

      assertThat(Thread.interrupted()).isTrue();
      assertThat(file.isOpen()).isFalse();
    }
    assertThat(rig.errors()).isEqualTo(Map.of("canceled", 1L));
  }

  @Test
  void interruptInACallThatMovesNoBytesClosesTheChannelToo() throws IOException {
    List<ThrowingConsumer<FileChannel>> calls =
        List.of(
            FileChannel::position,
            FileChannel::size,
            FileChannel::lock,
            file -> file.position(1),
            file -> file.truncate(0),
            file -> file.map(FileChannel.MapMode.READ_ONLY, 0, 0));
    for (ThrowingConsumer<FileChannel> call : calls) {
      try (FileChannel file = open(folder.resolve("f"), CREATE, READ, WRITE)) {
        Thread.currentThread().interrupt();
        assertThatThrownBy(() -> call.accept(file)).isInstanceOf(IOException.class);

        assertThat(Thread.interrupted()).isTrue();
        assertThat(file.isOpen()).isFalse();
      }
    }
  }
}
