//! The fixed part of each record, from PKWARE's APPNOTE.

use super::model::{Field, Kind};

impl Kind {
    pub fn signature(self) -> u32 {
        match self {
            Self::Local => 0x0403_4b50,
            Self::Descriptor | Self::Descriptor64 => 0x0807_4b50,
            Self::Central => 0x0201_4b50,
            Self::End64 => 0x0606_4b50,
            Self::Locator => 0x0706_4b50,
            Self::End => 0x0605_4b50,
            Self::Raw => 0,
        }
    }

    /// Each field with its width in bytes.
    #[rustfmt::skip]
    pub fn layout(self) -> &'static [(Field, usize)] {
        #[allow(clippy::enum_glob_use, reason = "the tables are unreadable otherwise")]
        use Field::*;
        match self {
            Self::Local => &[
                (Signature, 4), (Version, 2), (Flags, 2), (Method, 2), (Time, 2), (Date, 2), (Crc, 4),
                (PackedSize, 4), (Size, 4), (NameLength, 2), (ExtraLength, 2),
            ],
            Self::Descriptor => &[(Signature, 4), (Crc, 4), (PackedSize, 4), (Size, 4)],
            Self::Descriptor64 => &[(Signature, 4), (Crc, 4), (PackedSize, 8), (Size, 8)],
            Self::Central => &[
                (Signature, 4), (MadeBy, 2), (Version, 2), (Flags, 2), (Method, 2), (Time, 2), (Date, 2),
                (Crc, 4), (PackedSize, 4), (Size, 4), (NameLength, 2), (ExtraLength, 2),
                (CommentLength, 2), (Disk, 2), (InternalAttributes, 2), (ExternalAttributes, 4),
                (Offset, 4),
            ],
            Self::End64 => &[
                (Signature, 4), (RecordSize, 8), (MadeBy, 2), (Version, 2), (Disk, 4), (DirectoryDisk, 4),
                (CountOnDisk, 8), (Count, 8), (DirectorySize, 8), (Offset, 8),
            ],
            Self::Locator => &[(Signature, 4), (Disk, 4), (Offset, 8), (Disks, 4)],
            Self::End => &[
                (Signature, 4), (Disk, 2), (DirectoryDisk, 2), (CountOnDisk, 2), (Count, 2),
                (DirectorySize, 4), (Offset, 4), (CommentLength, 2),
            ],
            Self::Raw => &[],
        }
    }

    pub fn fixed_length(self) -> usize {
        self.layout().iter().map(|(_, width)| width).sum()
    }

    pub fn has(self, field: Field) -> bool {
        self.layout().iter().any(|&(known, _)| known == field)
    }

    pub fn is_descriptor(self) -> bool {
        matches!(self, Self::Descriptor | Self::Descriptor64)
    }
}

impl Field {
    /// Whether it says where something is, or how far it goes.
    pub fn is_extent(self) -> bool {
        matches!(
            self,
            Self::Offset
                | Self::PackedSize
                | Self::NameLength
                | Self::ExtraLength
                | Self::CommentLength
                | Self::RecordSize
                | Self::DirectorySize
        )
    }
}

pub fn mask(width: usize) -> u64 {
    u64::MAX >> (64 - 8 * width)
}
