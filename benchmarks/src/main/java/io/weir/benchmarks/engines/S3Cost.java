package io.weir.benchmarks.engines;

import io.weir.core.Telemetry;
import io.weir.engine.aws.S3Meter;
import io.weir.testing.SeaweedFs;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import software.amazon.awssdk.auth.credentials.AwsBasicCredentials;
import software.amazon.awssdk.auth.credentials.StaticCredentialsProvider;
import software.amazon.awssdk.core.sync.RequestBody;
import software.amazon.awssdk.regions.Region;
import software.amazon.awssdk.services.s3.S3Client;
import software.amazon.awssdk.services.s3.S3ClientBuilder;

/** A synchronous download of 4 KiB from SeaweedFS on loopback, metered and not. */
public final class S3Cost {
  private S3Cost() {}

  public static void main(String[] args) throws IOException {
    System.setProperty("aws.disableEc2Metadata", "true");
    Path folder = Files.createTempDirectory(Path.of("benchmarks/target"), "s3");
    try (SeaweedFs server = SeaweedFs.start(folder);
        Telemetry telemetry = OnAndOff.agent();
        S3Client off = client(server).build();
        S3Client on = client(server).addPlugin(S3Meter.of(telemetry)).build()) {
      off.createBucket(request -> request.bucket("cost"));
      off.putObject(
          request -> request.bucket("cost").key("k"), RequestBody.fromBytes(new byte[4096]));

      // The JIT finishes a method that runs once in a call only after some 15,000 of them.
      OnAndOff.compare("S3", Duration.ofMinutes(2), telemetry, () -> get(on), () -> get(off));
    }
  }

  private static S3ClientBuilder client(SeaweedFs server) {
    var keys = AwsBasicCredentials.create(SeaweedFs.ACCESS_KEY, SeaweedFs.SECRET_KEY);
    return S3Client.builder()
        .endpointOverride(server.endpoint())
        .forcePathStyle(true)
        .region(Region.US_EAST_1)
        .credentialsProvider(StaticCredentialsProvider.create(keys));
  }

  private static void get(S3Client client) {
    client.getObjectAsBytes(request -> request.bucket("cost").key("k"));
  }
}
