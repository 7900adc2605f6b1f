package io.weir.engine.ucx;

import static io.weir.engine.ucx.EchoProcess.SIZE;
import static io.weir.spi.Metrics.PEER_IN_FLIGHT;
import static io.weir.spi.Metrics.PEER_LONGEST_WAIT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.tuple;
import static org.openucx.jucx.UcxUtils.getAddress;

import io.weir.core.Configuration;
import io.weir.core.Telemetry;
import io.weir.spi.Descriptor;
import io.weir.spi.Direction;
import io.weir.spi.ErrorStatus;
import io.weir.spi.Labels;
import io.weir.spi.ListedTransfer;
import io.weir.spi.Metrics;
import io.weir.spi.Point;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.openucx.jucx.UcxCallback;
import org.openucx.jucx.UcxException;
import org.openucx.jucx.ucp.UcpEndpoint;
import org.openucx.jucx.ucp.UcpEndpointParams;
import org.openucx.jucx.ucp.UcpMemMapParams;
import org.openucx.jucx.ucp.UcpRequest;
import org.openucx.jucx.ucs.UcsConstants;

class MeteredEndpointTest {
  private final Telemetry telemetry =
      Telemetry.builder("ucx").configuration(Configuration.of(Map.of())).start();
  private final Node near = new Node("tcp");
  private final Node far = new Node("tcp");
  private final MeteredEndpoint endpoint = connect(near, far.worker.getAddress());
  private final UcpEndpoint back =
      far.worker.newEndpoint(
          EchoProcess.params("tcp", near.worker.getAddress()).setErrorHandler((e, s, m) -> {}));
  private final ByteBuffer buffer = ByteBuffer.allocateDirect(1024);
  private final ByteBuffer large = ByteBuffer.allocateDirect(4 << 20);
  private final long address = getAddress(buffer);
  private final List<String> calls = new ArrayList<>();
  private final UcxCallback callback =
      new UcxCallback() {
        @Override
        public void onSuccess(UcpRequest request) {
          calls.add("success");
        }

        @Override
        public void onError(int status, String message) {
          calls.add(message);
        }
      };

  @BeforeAll
  static void requireUcx() {
    Node.requireUcx();
  }

  @AfterEach
  void nothingStaysInFlight() {
    try (telemetry) {
      assertThat(sum(PEER_IN_FLIGHT)).isZero();
      near.close();
      far.close();
    }
  }

  private MeteredEndpoint connect(Node node, ByteBuffer address) {
    UcpEndpointParams params = EchoProcess.params("tcp", address);
    return MeteredEndpoint.connect(
        node.worker, params, (e, s, m) -> {}, telemetry, telemetry.peer("ucx", "far"));
  }

  private void await(UcpRequest request) throws Exception {
    Node.progressUntil(request::isCompleted, near, far);
  }

  private long sum(Descriptor metric) {
    return telemetry.snapshot().sum(metric);
  }

  private Map<String, Long> errors() {
    return telemetry.snapshot().points(Metrics.ERRORS).stream()
        .filter(point -> point.value() > 0)
        .collect(Collectors.toMap(p -> p.labels().get(Labels.STATUS).orElseThrow(), Point::value));
  }

  @Test
  void receiveIsInFlightUntilItsMessageArrivesAndTakesLongerThanItsPost() throws Exception {
    UcpRequest receive = endpoint.recvTaggedNonBlocking(address, 1024, 7, -1, callback);
    assertThat(sum(PEER_IN_FLIGHT)).isEqualTo(1);
    long posted = System.nanoTime();
    await(back.flushNonBlocking(null));
    long waitedMicros = (System.nanoTime() - posted) / 1000;

    back.sendTaggedNonBlocking(address, 100, 7, null);
    await(receive);

    assertThat(calls).containsExactly("success");
    assertThat(sum(Metrics.RX_BYTES)).isEqualTo(100);
    assertThat(sum(Metrics.XFER_TIME) - sum(Metrics.XFER_POST_TIME))
        .isGreaterThanOrEqualTo(waitedMicros - 1);
  }

  @Test
  void sendToFrozenProcessWaitsAndIsListedUntilItResumes() throws Exception {
    try (var process = new EchoProcess("tcp", near, 0)) {
      MeteredEndpoint toProcess = connect(near, process.workerAddress());
      await(toProcess.unwrap().flushNonBlocking(null));
      signal("-STOP", process);
      long from = getAddress(large);
      UcpRequest reply = toProcess.recvTaggedNonBlocking(from + SIZE, SIZE, 42, -1, null);
      UcpRequest send = toProcess.sendTaggedNonBlocking(from, SIZE, 42, null);

      Node.progressUntil(() -> sum(PEER_LONGEST_WAIT) > 200_000, near);
      assertThat(open())
          .extracting(t -> t.peer(), t -> t.direction(), t -> t.id().get(), t -> t.waitMicros() > 0)
          .containsExactly(
              tuple("far", Direction.TX, "tag 0x2a", true),
              tuple("far", Direction.RX, "tag 0x2a", false));

      signal("-CONT", process);
      await(send);
      await(reply);
      assertThat(sum(PEER_LONGEST_WAIT)).isZero();
      assertThat(open()).isEmpty();
      assertThat(sum(Metrics.PEER_BYTES)).isEqualTo(2L * SIZE);
      await(toProcess.closeNonBlockingForce());
    }
  }

  private static void signal(String signal, EchoProcess process) throws Exception {
    String kill = "kill " + signal + " " + process.child.process().pid();
    assertThat(new ProcessBuilder("sh", "-c", kill).start().waitFor()).isZero();
  }

  private List<ListedTransfer> open() {
    return telemetry.snapshot().transfers().stream()
        .filter(transfer -> transfer.state() == ListedTransfer.State.OPEN)
        .toList();
  }

  @Test
  void receiveWaitsOnlyOnceItsMessageHasBeenAnnounced() throws Exception {
    UcpRequest stream =
        endpoint
            .meter()
            .postReceive(null, cb -> endpoint.unwrap().recvStreamNonBlocking(address, 8, 0, cb));
    Node.progressUntil(() -> open().get(0).micros() > 10_000, near, far);
    assertThat(sum(PEER_LONGEST_WAIT)).isZero();

    back.sendTaggedNonBlocking(getAddress(large), SIZE, 7, null);
    Node.progressUntil(() -> near.worker.tagProbeNonBlocking(7, -1, false) != null, near, far);
    UcpRequest tagged = endpoint.recvTaggedNonBlocking(getAddress(large) + SIZE, SIZE, 7, -1, null);
    Node.progressUntil(() -> sum(PEER_LONGEST_WAIT) > 10_000, near);

    back.sendStreamNonBlocking(address, 8, null);
    await(tagged);
    await(stream);
  }

  @Test
  void receiveOfWaitingMessageCompletesWhilePosting() throws Exception {
    await(back.sendTaggedNonBlocking(address, 100, 7, null));
    Node.progressUntil(() -> near.worker.tagProbeNonBlocking(7, -1, false) != null, near, far);

    assertThat(endpoint.recvTaggedNonBlocking(address, 1024, 7, -1, callback).isCompleted())
        .isTrue();

    assertThat(calls).containsExactly("success");
    assertThat(sum(Metrics.RX_BYTES)).isEqualTo(100);
    assertThat(sum(Metrics.XFER_POST_TIME)).isEqualTo(sum(Metrics.XFER_TIME));
  }

  @Test
  void truncatedAndCanceledReceivesAreErrorsNotTransfers() throws Exception {
    UcpRequest small = endpoint.recvTaggedNonBlocking(address, 10, 7, -1, callback);
    UcpRequest unwanted = endpoint.recvTaggedNonBlocking(address, 10, 8, -1, callback);
    back.sendTaggedNonBlocking(address, 100, 7, null);
    await(small);
    near.worker.cancelRequest(unwanted);
    await(unwanted);

    assertThat(calls).containsExactly("Message truncated", "Request canceled");
    assertThat(errors()).isEqualTo(Map.of("mismatch", 1L, "canceled", 1L));
    assertThat(sum(Metrics.RX_REQUESTS)).isZero();
  }

  @Test
  void postThatUcxRefusesCountsOnce() throws Exception {
    await(back.sendTaggedNonBlocking(address, 100, 7, null));
    Node.progressUntil(() -> near.worker.tagProbeNonBlocking(7, -1, false) != null, near, far);

    assertThatThrownBy(() -> endpoint.recvTaggedNonBlocking(address, 10, 7, -1, null))
        .isInstanceOf(UcxException.class);
    assertThatThrownBy(() -> endpoint.putNonBlocking(address, 10, 0, null, null))
        .isInstanceOf(NullPointerException.class);

    assertThat(errors()).isEqualTo(Map.of("mismatch", 1L, "invalid_param", 1L));
  }

  @Test
  void closingEndsWhatIsInFlightAndLateCompletionStillCounts() throws Exception {
    UcpRequest receive = endpoint.recvTaggedNonBlocking(address, 1024, 7, -1, null);
    await(endpoint.closeNonBlockingFlush());
    endpoint.close();
    assertThat(sum(PEER_IN_FLIGHT)).isZero();
    assertThatThrownBy(endpoint::closeNonBlockingForce).hasMessageContaining("already closed");

    back.sendTaggedNonBlocking(address, 100, 7, null);
    await(receive);

    assertThat(sum(Metrics.RX_BYTES)).isEqualTo(100);
  }

  @Test
  void sendThatItsPeerNeverTakesFailsWhenThePeerGoes() throws Exception {
    UcpRequest send;
    try (var gone = new Node("tcp")) {
      MeteredEndpoint doomed = connect(near, gone.worker.getAddress());
      send = doomed.sendTaggedNonBlocking(getAddress(large), large.capacity(), 7, callback);
      Node.progressUntil(() -> gone.worker.tagProbeNonBlocking(7, -1, false) != null, near, gone);
      assertThat(sum(PEER_IN_FLIGHT)).isEqualTo(1);
    }
    await(send);

    assertThat(calls).hasSize(1).doesNotContain("success");
    assertThat(errors()).containsOnlyKeys("remote_disconnect");
    assertThat(sum(Metrics.TX_REQUESTS)).isZero();
  }

  @Test
  void meterTakesOtherOperations() throws Exception {
    await(
        endpoint
            .meter()
            .post(
                Direction.TX,
                64,
                callback,
                cb -> endpoint.unwrap().sendStreamNonBlocking(address, 64, cb)));
    try (UcxMeter anyone = UcxMeter.of(telemetry, null)) {
      await(anyone.postReceive(null, cb -> back.recvStreamNonBlocking(address, 1024, 0, cb)));
    }

    assertThat(sum(Metrics.TX_BYTES)).isEqualTo(64);
    assertThat(sum(Metrics.RX_BYTES)).isEqualTo(64);
    assertThat(sum(Metrics.PEER_BYTES)).isEqualTo(64);
  }

  @Test
  void peerThatNoTransportReachesIsNotFound() {
    try (var shm = new Node("shm")) {
      assertThatThrownBy(() -> connect(shm, far.worker.getAddress()))
          .isInstanceOf(UcxException.class);
    }

    assertThat(errors()).isEqualTo(Map.of("not_found", 1L));
    assertThat(sum(Metrics.PEER_ERRORS)).isEqualTo(1);
  }

  @Test
  void memoryIsRecordedOnceEachWay() {
    MeteredMemory registered = MeteredMemory.register(near.context, buffer, telemetry);
    var allocate = new UcpMemMapParams().allocate().setLength(1 << 16);
    try (MeteredMemory mapped = MeteredMemory.map(near.context, allocate, telemetry)) {
      registered.close();
      registered.close();
      assertThatThrownBy(
              () -> MeteredMemory.register(near.context, ByteBuffer.allocate(8), telemetry))
          .isInstanceOf(UcxException.class);

      assertThat(sum(Metrics.MEMORY_REGISTERED)).isEqualTo(1024 + mapped.unwrap().getLength());
      assertThat(sum(Metrics.MEMORY_DEREGISTERED)).isEqualTo(1024);
      assertThat(errors()).isEqualTo(Map.of("invalid_param", 1L));
    }
  }

  @Test
  void statusNumbersAreTheLibrarysOwn() throws Exception {
    Map<ErrorStatus, String> names =
        Map.of(
            ErrorStatus.INVALID_PARAM, "INVALID_PARAM INVALID_ADDR OUT_OF_RANGE",
            ErrorStatus.NOT_FOUND, "UNREACHABLE NO_ELEM NO_DEVICE",
            ErrorStatus.NOT_SUPPORTED, "NOT_IMPLEMENTED UNSUPPORTED",
            ErrorStatus.MISMATCH, "MESSAGE_TRUNCATED BUFFER_TOO_SMALL",
            ErrorStatus.CANCELED, "CANCELED",
            ErrorStatus.NOT_ALLOWED, "REJECTED",
            ErrorStatus.REMOTE_DISCONNECT,
                "NOT_CONNECTED CONNECTION_RESET ENDPOINT_TIMEOUT FIRST_LINK_FAILURE LAST_ENDPOINT_FAILURE",
            ErrorStatus.BACKEND, "IO_ERROR NO_MEMORY TIMED_OUT SHMEM_SEGMENT LAST");
    for (Map.Entry<ErrorStatus, String> row : names.entrySet()) {
      for (String name : row.getValue().split(" ", -1)) {
        int status = UcsConstants.STATUS.class.getField("UCS_ERR_" + name).getInt(null);
        assertThat(UcxErrors.statusOf(status)).as(name).isEqualTo(row.getKey());
      }
    }
  }
}
