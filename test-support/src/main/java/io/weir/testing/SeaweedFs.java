package io.weir.testing;

import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** A real S3 server, on loopback and with its telemetry off. It checks signatures. */
public final class SeaweedFs implements AutoCloseable {
  /** The only access key that it knows. */
  public static final String ACCESS_KEY = "TESTACCESSKEY";

  /** That key's secret. */
  public static final String SECRET_KEY = "test-secret-key";

  private final Child child;
  private final URI endpoint;
  private final List<Path> sockets;

  private SeaweedFs(Child child, URI endpoint, List<Path> sockets) {
    this.sockets = sockets;
    this.child = child;
    this.endpoint = endpoint;
  }

  /** Starts one that keeps its data in a folder, and waits until it listens. */
  public static SeaweedFs start(Path folder) throws IOException {
    Files.writeString(
        folder.resolve("s3.json"),
        """
        {"identities": [{"name": "test", "actions": ["Admin"],
          "credentials": [{"accessKey": "%s", "secretKey": "%s"}]}]}
        """
            .formatted(ACCESS_KEY, SECRET_KEY));
    ProcessBuilder command =
        Child.command(
            Tool.SEAWEEDFS.require().toString(),
            "server",
            "-dir=.",
            "-ip=127.0.0.1",
            "-ip.bind=127.0.0.1",
            "-master.telemetry=false",
            "-master.electionTimeout=1s",
            "-master.volumeSizeLimitMB=256",
            "-volume.max=32",
            "-volume.minFreeSpace=0",
            "-filer.localSocket=filer.sock",
            "-s3",
            "-s3.config=s3.json",
            "-s3.localSocket=s3.sock",
            "-s3.port.iceberg=0");
    int s3 = Ports.free();
    List<Path> sockets = new ArrayList<>();
    for (String part : List.of("s3", "master", "volume", "filer")) {
      int grpc = Ports.free();
      command.command().add("-" + part + ".port=" + (part.equals("s3") ? s3 : Ports.free()));
      command.command().add("-" + part + ".port.grpc=" + grpc);
      sockets.add(
          Path.of("/tmp/seaweedfs-" + part + "-grpc-" + grpc + ".sock")); // No flag moves it.
    }
    URI endpoint = URI.create("http://127.0.0.1:" + s3);
    var server = new SeaweedFs(Child.start(command.directory(folder.toFile())), endpoint, sockets);
    try {
      server.child.awaitOutput("Start Seaweed S3 API Server");
    } catch (RuntimeException | AssertionError e) {
      server.close();
      throw e;
    }
    return server;
  }

  /** Returns its S3 endpoint, which takes buckets in the path. */
  public URI endpoint() {
    return endpoint;
  }

  @Override
  public void close() throws IOException {
    child.close();
    for (Path socket : sockets) {
      Files.deleteIfExists(socket);
    }
  }
}
