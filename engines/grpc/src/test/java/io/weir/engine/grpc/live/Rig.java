package io.weir.engine.grpc.live;

import io.grpc.CallCredentials;
import io.grpc.MethodDescriptor;
import io.grpc.MethodDescriptor.MethodType;
import io.weir.core.Configuration;
import io.weir.core.Telemetry;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;

/** Agents, and methods whose messages are plain bytes, so that a test knows their sizes. */
final class Rig {
  private static final MethodDescriptor.Marshaller<byte[]> BYTES =
      new MethodDescriptor.Marshaller<>() {
        @Override
        public InputStream stream(byte[] message) {
          return new ByteArrayInputStream(message);
        }

        @Override
        public byte[] parse(InputStream message) {
          try {
            return message.readAllBytes();
          } catch (IOException e) {
            throw new UncheckedIOException(e);
          }
        }
      };

  /** Credentials that come when the test says. */
  static final class LateCredentials extends CallCredentials {
    final CompletableFuture<MetadataApplier> asked = new CompletableFuture<>();

    @Override
    public void applyRequestMetadata(RequestInfo call, Executor executor, MetadataApplier applier) {
      asked.complete(applier);
    }
  }

  private Rig() {}

  static Telemetry agent(String name) {
    return Telemetry.builder(name).configuration(Configuration.of(Map.of())).start();
  }

  static MethodDescriptor<byte[], byte[]> method(MethodType type, String name) {
    return MethodDescriptor.newBuilder(BYTES, BYTES).setType(type).setFullMethodName(name).build();
  }
}
