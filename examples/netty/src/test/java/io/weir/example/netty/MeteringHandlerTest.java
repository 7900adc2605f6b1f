package io.weir.example.netty;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;
import static org.awaitility.Awaitility.await;

import io.netty.bootstrap.Bootstrap;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelOption;
import io.netty.channel.DefaultFileRegion;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.nio.NioIoHandler;
import io.netty.channel.socket.nio.NioSocketChannel;
import io.weir.core.Configuration;
import io.weir.core.Telemetry;
import io.weir.spi.Descriptor;
import io.weir.spi.ErrorStatus;
import io.weir.spi.Labels;
import io.weir.spi.ListedTransfer;
import io.weir.spi.Metrics;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

@SuppressWarnings("FutureReturnValueIgnored")
class MeteringHandlerTest {
  private static final int MORE_THAN_SOCKETS_HOLD = 16 << 20;

  private final Telemetry telemetry =
      Telemetry.builder("netty").configuration(Configuration.of(Map.of())).start();
  private final Recorders recorders = new Recorders(telemetry);
  private final EventLoopGroup loops =
      new MultiThreadIoEventLoopGroup(2, NioIoHandler.newFactory());
  private ServerSocket server;

  @BeforeEach
  void listen() throws IOException {
    server = new ServerSocket(0, 50, InetAddress.getLoopbackAddress());
  }

  @AfterEach
  void nothingStaysInFlightOrOpen() throws Exception {
    try (telemetry) {
      server.close();
      loops.shutdownGracefully(0, 1, TimeUnit.MINUTES).sync();
      awaitSum(Metrics.RECORDERS, 0);
      awaitSum(Metrics.PEER_IN_FLIGHT, 0);
    }
  }

  private Channel connect() throws InterruptedException {
    return new Bootstrap()
        .group(loops)
        .channel(NioSocketChannel.class)
        .option(ChannelOption.SO_SNDBUF, 64 << 10)
        .handler(recorders.newHandler())
        .connect(server.getLocalSocketAddress())
        .sync()
        .channel();
  }

  private void awaitSum(Descriptor metric, long expected) {
    await()
        .atMost(Duration.ofMinutes(1))
        .pollInterval(Duration.ofMillis(5))
        .untilAsserted(() -> assertThat(telemetry.snapshot().sum(metric)).isEqualTo(expected));
  }

  private long errors(ErrorStatus status) {
    return telemetry.snapshot().sum(Metrics.ERRORS, Labels.of(Labels.STATUS, status.label()));
  }

  @Test
  void buffersAndFileRegionsOfManyChannelsGoThroughOneRecorderPerLoop(@TempDir Path folder)
      throws Exception {
    Path file = Files.write(folder.resolve("f"), new byte[300_000]);
    for (int i = 0; i < 6; i++) {
      Channel channel = connect();
      try (Socket far = server.accept()) {
        channel.write(Unpooled.wrappedBuffer(new byte[10]), channel.voidPromise());
        channel.write(Unpooled.EMPTY_BUFFER);
        channel.writeAndFlush(new DefaultFileRegion(file.toFile(), 1000, 200_000));
        assertThat(far.getInputStream().readNBytes(200_010)).hasSize(200_010);
        far.getOutputStream().write(new byte[5000]);
      }
      channel.closeFuture().sync();
    }

    awaitSum(Metrics.TX_BYTES, 6 * 200_010);
    awaitSum(Metrics.TX_REQUESTS, 12);
    awaitSum(Metrics.RX_BYTES, 6 * 5000);
    awaitSum(Metrics.PEER_BYTES, 6 * 205_010);
    awaitSum(Metrics.RECORDERS, 2);
    awaitSum(Metrics.PEERS, 1);
    awaitSum(Metrics.ERRORS, 0);
  }

  @Test
  void channelThatMovesToAnotherLoopUsesThatLoopsRecorder() throws Exception {
    Channel channel = connect();
    channel.deregister().sync();

    loops.next().register(channel).sync();

    awaitSum(Metrics.RECORDERS, 2);
  }

  @Test
  void firstWriteToFrozenReceiverWaitsWithItsProgressUntilItResumes() throws Exception {
    Channel channel = connect();
    try (Socket far = server.accept()) {
      channel.write(Unpooled.wrappedBuffer(new byte[10]));
      channel.write(Unpooled.wrappedBuffer(new byte[MORE_THAN_SOCKETS_HOLD]));
      ChannelFuture last = channel.writeAndFlush(Unpooled.wrappedBuffer(new byte[1]));

      await()
          .atMost(Duration.ofMinutes(1))
          .untilAsserted(
              () ->
                  assertThat(telemetry.snapshot().transfers())
                      .filteredOn(transfer -> transfer.state() == ListedTransfer.State.OPEN)
                      .extracting(t -> t.waitMicros() > 200_000, t -> t.bytes() > 0)
                      .containsExactly(tuple(true, true), tuple(false, false)));

      far.getInputStream().skipNBytes(MORE_THAN_SOCKETS_HOLD + 11);
      last.sync();
    }

    awaitSum(Metrics.PEER_LONGEST_WAIT, 0);
    awaitSum(Metrics.TX_BYTES, MORE_THAN_SOCKETS_HOLD + 11);
  }

  @Test
  void writeToStalledPeerIsInFlightUntilClosingCancelsIt() throws Exception {
    Channel channel = connect();
    try (Socket unread = server.accept()) {
      channel.writeAndFlush(Unpooled.wrappedBuffer(new byte[MORE_THAN_SOCKETS_HOLD]));
      channel.writeAndFlush(Unpooled.wrappedBuffer(new byte[1]), channel.voidPromise());
      awaitSum(Metrics.PEER_IN_FLIGHT, 2);

      channel.close().sync();
    }

    awaitSum(Metrics.PEER_IN_FLIGHT, 0);
    awaitSum(Metrics.ERRORS, 2);
    assertThat(errors(ErrorStatus.CANCELED)).isEqualTo(2);
    assertThat(telemetry.snapshot().sum(Metrics.TX_REQUESTS)).isZero();
  }

  @Test
  void peerThatResetsIsRemoteDisconnect() throws Exception {
    Channel channel = connect();
    ChannelFuture write;
    try (Socket far = server.accept()) {
      write = channel.writeAndFlush(Unpooled.wrappedBuffer(new byte[MORE_THAN_SOCKETS_HOLD]));
      awaitSum(Metrics.PEER_IN_FLIGHT, 1);
      far.setSoLinger(true, 0);
    }

    assertThat(write.await().isSuccess()).isFalse();
    awaitSum(Metrics.PEER_IN_FLIGHT, 0);
    assertThat(errors(ErrorStatus.REMOTE_DISCONNECT)).isPositive();
    assertThat(errors(ErrorStatus.CANCELED) + errors(ErrorStatus.UNKNOWN)).isZero();
  }
}
