package io.weir.engine.grpc.live;

import static io.weir.spi.Direction.RX;
import static io.weir.spi.Direction.TX;
import static org.assertj.core.api.Assertions.assertThat;

import io.grpc.CallOptions;
import io.grpc.ManagedChannel;
import io.grpc.ManagedChannelBuilder;
import io.grpc.MethodDescriptor.MethodType;
import io.grpc.netty.NettyServerBuilder;
import io.grpc.stub.ClientCalls;
import io.weir.core.Telemetry;
import io.weir.engine.grpc.MeteredGrpc;
import io.weir.spi.ListedTransfer;
import io.weir.testing.Manual;
import io.weir.testing.Readings;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import org.apache.arrow.flight.AsyncPutListener;
import org.apache.arrow.flight.FlightClient;
import org.apache.arrow.flight.FlightDescriptor;
import org.apache.arrow.flight.FlightGrpcUtils;
import org.apache.arrow.flight.FlightProducer;
import org.apache.arrow.flight.FlightServer;
import org.apache.arrow.flight.FlightStream;
import org.apache.arrow.flight.Location;
import org.apache.arrow.flight.NoOpFlightProducer;
import org.apache.arrow.flight.OutboundStreamListener;
import org.apache.arrow.flight.PutResult;
import org.apache.arrow.flight.Ticket;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.BigIntVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** Real Arrow Flight on loopback, started as the manual says. */
@Timeout(180)
class FlightTest {
  private static final int BATCHES = 20;
  private static final int ROWS = 10_000;
  private static final String DO_GET = "arrow.flight.protocol.FlightService/DoGet";

  @Test
  void getAndPutCountTheBytesOfFlightsMessages() throws Exception {
    Manual.assertRuns(getClass(), "docs/engines.md", "Arrow Flight");
    try (Telemetry clientAgent = Rig.agent("client");
        Telemetry telemetry = Rig.agent("server");
        BufferAllocator allocator = new RootAllocator();
        VectorSchemaRoot batch = batch(allocator)) {
      var near = new Readings(clientAgent);
      var far = new Readings(telemetry);
      Location location = Location.forGrpcInsecure("127.0.0.1", 0);
      FlightProducer producer = new Producer(batch);

      Consumer<NettyServerBuilder> meter = builder -> MeteredGrpc.server(builder, telemetry);
      FlightServer server =
          FlightServer.builder(allocator, location, producer)
              .transportHint("grpc.builderConsumer", meter)
              .build()
              .start();
      ManagedChannel channel =
          ManagedChannelBuilder.forAddress("127.0.0.1", server.getPort())
              .intercept(MeteredGrpc.client(clientAgent))
              .usePlaintext()
              .build();
      FlightClient client = FlightGrpcUtils.createFlightClient(allocator, channel);

      try (server;
          client) {
        try (FlightStream stream = client.getStream(new Ticket(new byte[0]))) {
          assertThat(rowsOf(stream)).isEqualTo(BATCHES * ROWS);
        }
        near.awaitEnded(1);
        long got = near.bytes(RX);
        assertThat(near.listed(ListedTransfer.State.DONE).get(0).id()).hasValue(DO_GET);

        // The same stream again, as the plain bytes of its messages.
        var plain = new AtomicLong();
        var method = Rig.method(MethodType.SERVER_STREAMING, DO_GET);
        ClientCalls.blockingServerStreamingCall(channel, method, CallOptions.DEFAULT, new byte[0])
            .forEachRemaining(message -> plain.addAndGet(message.length));
        far.awaitEnded(2);
        assertThat(got).isEqualTo(plain.get()).isGreaterThan(8L * BATCHES * ROWS);
        assertThat(far.bytes(TX)).isEqualTo(2 * got);

        var put = client.startPut(FlightDescriptor.path("t"), batch, new AsyncPutListener());
        send(put);
        put.getResult();
        near.awaitEnded(3);
        far.awaitEnded(3);
        assertThat(near.bytes(TX)).isEqualTo(far.bytes(RX)).isBetween(got, got + 100);
        assertThat(near.failures()).isEmpty();
      }
    }
  }

  private static VectorSchemaRoot batch(BufferAllocator allocator) {
    var column = new BigIntVector("n", allocator);
    for (int row = 0; row < ROWS; row++) {
      column.setSafe(row, row);
    }
    column.setValueCount(ROWS);
    return VectorSchemaRoot.of(column);
  }

  private static int rowsOf(FlightStream stream) {
    int rows = 0;
    while (stream.next()) {
      rows += stream.getRoot().getRowCount();
    }
    return rows;
  }

  private static void send(OutboundStreamListener stream) {
    for (int i = 0; i < BATCHES; i++) {
      stream.putNext();
    }
    stream.completed();
  }

  private static final class Producer extends NoOpFlightProducer {
    private final VectorSchemaRoot batch;

    Producer(VectorSchemaRoot batch) {
      this.batch = batch;
    }

    @Override
    public void getStream(CallContext context, Ticket ticket, ServerStreamListener stream) {
      stream.start(batch);
      send(stream);
    }

    @Override
    public Runnable acceptPut(
        CallContext context, FlightStream stream, StreamListener<PutResult> results) {
      return () -> {
        rowsOf(stream);
        results.onCompleted();
      };
    }
  }
}
