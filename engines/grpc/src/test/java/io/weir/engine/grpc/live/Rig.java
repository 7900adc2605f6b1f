package io.weir.engine.grpc.live;

import io.grpc.MethodDescriptor;
import io.grpc.MethodDescriptor.MethodType;
import io.weir.core.Configuration;
import io.weir.core.Telemetry;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.Map;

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

  private Rig() {}

  static Telemetry agent(String name) {
    return Telemetry.builder(name).configuration(Configuration.of(Map.of())).start();
  }

  static MethodDescriptor<byte[], byte[]> method(MethodType type, String name) {
    return MethodDescriptor.newBuilder(BYTES, BYTES).setType(type).setFullMethodName(name).build();
  }
}
