<!-- Apache Hive's HiveServer2, with its metastore and Tez, to run in one JVM. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>querybeat.tests</groupId>
  <artifactId>hive</artifactId>
  <version>1</version>
  <packaging>pom</packaging>
  <properties><hive>4.0.1</hive><tez>0.10.4</tez></properties>

  <dependencyManagement>
    <dependencies>
      <!-- Maven would take older ones than Hive was built with. -->
      <dependency><groupId>org.antlr</groupId><artifactId>antlr-runtime</artifactId><version>3.5.2</version></dependency>
      <dependency><groupId>commons-collections</groupId><artifactId>commons-collections</artifactId><version>3.2.2</version></dependency>
      <dependency><groupId>com.fasterxml.jackson.core</groupId><artifactId>jackson-annotations</artifactId><version>2.16.1</version></dependency>
      <!-- Left out: a second copy of Hadoop, and a second binding for SLF4J. -->
      <dependency><groupId>org.apache.hadoop</groupId><artifactId>hadoop-client-api</artifactId><version>3.3.5</version><scope>provided</scope></dependency>
      <dependency><groupId>org.slf4j</groupId><artifactId>slf4j-reload4j</artifactId><version>1.7.36</version><scope>provided</scope></dependency>
    </dependencies>
  </dependencyManagement>

  <dependencies>
    <dependency>
      <groupId>org.apache.hive</groupId><artifactId>hive-service</artifactId><version>${hive}</version>
      <exclusions>
        <exclusion><groupId>net.shibboleth.tool</groupId><artifactId>*</artifactId></exclusion>
        <exclusion><groupId>org.apache.hbase</groupId><artifactId>*</artifactId></exclusion>
      </exclusions>
    </dependency>
    <dependency><groupId>org.apache.hive</groupId><artifactId>hive-exec</artifactId><version>${hive}</version></dependency>
    <dependency><groupId>org.apache.hive</groupId><artifactId>hive-standalone-metastore-server</artifactId><version>${hive}</version></dependency>
    <!-- Only this archive holds the script that makes the metastore's tables. -->
    <dependency>
      <groupId>org.apache.hive</groupId><artifactId>hive-standalone-metastore-server</artifactId><version>${hive}</version>
      <type>tar.gz</type><classifier>bin</classifier>
    </dependency>
    <dependency><groupId>org.apache.hadoop</groupId><artifactId>hadoop-client</artifactId><version>3.3.6</version></dependency>
    <dependency><groupId>org.apache.hadoop</groupId><artifactId>hadoop-hdfs</artifactId><version>3.3.6</version></dependency>
    <dependency><groupId>org.apache.hadoop</groupId><artifactId>hadoop-distcp</artifactId><version>3.3.6</version></dependency>
    <dependency><groupId>org.apache.tez</groupId><artifactId>tez-dag</artifactId><version>${tez}</version></dependency>
    <dependency><groupId>org.apache.tez</groupId><artifactId>tez-mapreduce</artifactId><version>${tez}</version></dependency>
  </dependencies>
</project>
